from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Plugin, Reads, Reason
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.taints import Taint
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

CORDONED = Reason("node(s) were unschedulable", lifted_by=Changed.NODE)
_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


@dataclass(frozen=True)
class NodeUnschedulable(Plugin[bool]):
    """Refuses cordoned nodes, unless the pod tolerates a cordon."""

    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> bool | None:
        for toleration in pod.tolerations:
            if toleration.tolerates(_CORDON):
                return None
        return True

    def filter(self, key: bool, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        yield CORDONED, rows.codes(_cordon) != 0


def _cordon(node: Node) -> bool | None:
    return node.unschedulable or None
