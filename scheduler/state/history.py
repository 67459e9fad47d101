"""What pods have done, remembered after they have gone. Trials leave no mark here."""

import math
import re
from collections import OrderedDict
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

from scheduler.model.labels import Labels
from scheduler.model.node import Node
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod

MAX_FAILURES = 2048
MAX_OWNERS = 50_000

_SCHEDULED_JOB = re.compile(r"(.+)-[0-9]{8}")  # a CronJob adds the minutes since 1970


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
    owner = pod.owner
    if owner is None or comes_with_its_node(pod):  # these choose no node
        return None
    return _above(pod.namespace, owner.kind, owner.name, pod.labels.get("pod-template-hash"))


@lru_cache(maxsize=2048)
def _above(namespace: str, kind: str, name: str, template_hash: str | None) -> Hashable:
    """Told by names, which outlast the objects and need no further watch."""
    if kind == "ReplicaSet" and template_hash and name.endswith(f"-{template_hash}"):
        return namespace, "Deployment", name.removesuffix(f"-{template_hash}")
    if kind == "Job" and (scheduled := _SCHEDULED_JOB.fullmatch(name)):
        return namespace, "CronJob", scheduled[1]
    return namespace, kind, name
