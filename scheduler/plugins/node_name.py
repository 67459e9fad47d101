from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Plugin, Reads, Reason
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows

OTHER_NODE = Reason("node(s) didn't match the requested node name", lifted_by=Changed.NODE)


@dataclass(frozen=True)
class NodeName(Plugin[str]):
    """Confines a pod to its `nodeName`. Such a pod is never queued, so only previews meet this."""

    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> str | None:
        return pod.node_name or None

    def filter(self, key: str, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        yield OTHER_NODE, ~match_names([key], rows)
