from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scheduler.framework.plugin import Plugin, Reads, Reason
from scheduler.model.daemon_set import Daemon
from scheduler.model.kinds import DAEMON_SET
from scheduler.model.node_pods import is_daemon
from scheduler.model.pod import Pod
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import PODS, Amounts
from scheduler.model.taints import HARD_EFFECTS
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_required, untolerated_taints
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

KEPT = Reason("node(s) kept their room for DaemonSet pods")


class Key(NamedTuple):
    asked: Amounts
    daemons: frozenset[Daemon]


def _daemon_set_of(pod: Pod) -> str | None:
    return f"{pod.namespace}/{pod.owner.name}" if pod.owner and is_daemon(pod) else None


class DaemonPods:
    """The placed pods of each DaemonSet."""

    def __init__(self) -> None:
        self.by_owner: dict[str, PodSet] = {}

    def add(self, pod: Pod, row: int) -> None:
        if owner := _daemon_set_of(pod):
            self.by_owner.setdefault(owner, PodSet()).add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        if owner := _daemon_set_of(pod):
            self.by_owner[owner].discard(pod.key)
            if not self.by_owner[owner]:
                del self.by_owner[owner]


@dataclass(frozen=True)
class DaemonSetHeadroom(Plugin[Key]):
    """Leaves room on a node for the DaemonSet pods that it does not have yet."""

    watches = (DAEMON_SET,)
    reads = Reads.PODS

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        daemon_sets = cluster.objects(DAEMON_SET).by_key.values()
        daemons = frozenset([each.daemon for each in daemon_sets if each.daemon])
        if not daemons or is_daemon(pod):
            return None
        return Key((*pod.requests.amounts, (PODS, 1)), daemons)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        awaited = [(each, mask) for each in key.daemons if (mask := _awaited(each, rows)).any()]
        refused, fits = rows.filled(False), rows.filled(True)
        for resource, asked in key.asked if awaited else ():
            kept = np.zeros(rows.size, np.int64)
            for daemon, mask in awaited:
                kept = np.minimum(
                    kept + mask * min(daemon.requests.amount(resource), MAX_AMOUNT), MAX_AMOUNT
                )
            left = rows.allocatable(resource) - rows.requested(resource) - asked
            refused |= left < kept
            fits &= left >= 0
        # Where the pod lacks room anyway, this reason would only keep it from preempting.
        yield KEPT, refused & fits


def _awaited(daemon: Daemon, rows: Rows) -> Mask:
    """The rows that are to have this pod, could hold it, and have not got it."""
    cluster = rows.cluster
    awaited: Mask = rows.take(cluster.nodes.derived(_hosts, daemon, cluster))
    placed = cluster.pods.tally(DaemonPods).by_owner.get(daemon.owner)
    if placed is None:
        return awaited
    has_none: Mask = rows.take(placed.count_by_row(cluster.nodes.capacity)) == 0
    return awaited & has_none


def _hosts(daemon: Daemon, cluster: Cluster) -> Mask:
    rows = Rows(cluster)
    hosts = match_required(daemon.node_selector, daemon.required_terms, rows)
    hosts &= untolerated_taints(daemon.tolerations, HARD_EFFECTS, rows) == 0
    for resource, amount in daemon.requests.amounts:
        hosts &= rows.allocatable(resource) >= amount
    return hosts
