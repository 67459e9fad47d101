"""What pods have done, remembered after they have gone. Trials leave no mark here."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from scheduler.model.labels import Labels
from scheduler.model.node import Node
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.workload import workload_of

MAX_FAILURES = 2048
MAX_OWNERS = 50_000


class Failure(NamedTuple):
    at: float
    node_name: str
    namespace: str
    images: tuple[str, ...]


class Stay(NamedTuple):
    at: float
    node_name: str
    node_labels: Labels | None  # for when the node has gone; None if it had not been seen


class History:
    def __init__(self) -> None:
        self.failures: dict[tuple[str, str], Failure] = {}  # to start, by the pod's key and uid
        self.digests: dict[Hashable, Any] = {}  # of those; dropped when they change
        self._last_stays: OrderedDict[Hashable, Stay] = OrderedDict()

    def last_stay(self, pod: Pod) -> Stay | None:
        """That of the latest pod of the same owner."""
        return self._last_stays.get(_lasting_owner(pod))

    def note_stay(self, pod: Pod, node_name: str, node: Node | None, now: float) -> None:
        if pod.rejection or (owner := _lasting_owner(pod)) is None:
            return
        at, stays = _began(pod, now), self._last_stays
        if owner in stays and stays[owner].at > at:
            return
        stays[owner] = Stay(at, node_name, node.labels if node else None)
        stays.move_to_end(owner)
        if len(stays) > MAX_OWNERS:
            stays.popitem(last=False)

    def note_failure(self, pod: Pod, now: float, *, is_fresh: bool) -> None:
        """One that was not seen to happen is dated by the pod."""
        if (pod.key, pod.uid) in self.failures:
            return
        if len(self.failures) >= MAX_FAILURES:
            by_age = sorted(self.failures.items(), key=lambda each: each[1].at)
            self.failures = dict(by_age[MAX_FAILURES // 4 :])
        at = now if is_fresh else _began(pod, now)
        self.failures[pod.key, pod.uid] = Failure(at, pod.node_name, pod.namespace, pod.images)
        self.digests.clear()


def _began(pod: Pod, now: float) -> float:
    never_started = pod.finished and pod.start_time == math.inf
    return min(now, pod.created if never_started else pod.start_time)


def _lasting_owner(pod: Pod) -> Hashable:
    if pod.owner is None or comes_with_its_node(pod):  # these choose no node
        return None
    return workload_of(pod)
