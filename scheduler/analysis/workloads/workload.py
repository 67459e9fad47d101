"""What makes pods: how many, and how each differs from the others."""

from collections.abc import Callable
from dataclasses import dataclass

from scheduler.analysis.workloads.mould import Mould, Replica
from scheduler.analysis.workloads.pod_shapes import REQUIRED
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document
from scheduler.model.taints import HARD_EFFECTS, count_untolerated

Naming = Callable[[int], tuple[str, dict[str, str] | None]]  # a name, and labels of its own


@dataclass(frozen=True, eq=False)
class Workload:
    kind: str  # Pod, Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job…
    key: str
    origin: str
    count: int  # pods at once; 0 for a DaemonSet
    mould: Mould
    naming: Naming
    is_ordered: bool = False  # each pod waits for the one before it
    owners: tuple[Document, ...] = ()  # to be stored with its pods: a Deployment's ReplicaSet
    daemon: Pod | None = None  # as a DaemonSet's controller sees it, before admission

    def replica(self, index: int) -> Replica:
        """The same index gives the same pod. Any index will do, also past `count`."""
        return self.mould.cast(*self.naming(index))

    def replica_for(self, node: Node) -> Replica | None:
        """A DaemonSet's pod for this node, or None if it is to have none."""
        if self.daemon is None or not _belongs_on(self.daemon, node):
            return None
        replica = self.mould.cast(f"{self.naming(0)[0]}-{node.name}")
        spec = replica.pod["spec"]
        affinity = spec.get("affinity", {})
        field = {"key": "metadata.name", "operator": "In", "values": [node.name]}
        pinned = {REQUIRED: {"nodeSelectorTerms": [{"matchFields": [field]}]}}
        spec["affinity"] = affinity | {"nodeAffinity": affinity.get("nodeAffinity", {}) | pinned}
        return replica


def _belongs_on(pod: Pod, node: Node) -> bool:
    required = pod.affinity.node.required
    return (
        pod.node_name in ("", node.name)
        and pod.node_selector.matches(node.labels)
        and not count_untolerated(node.taints, pod.tolerations, HARD_EFFECTS)
        and (
            required is None
            or any(
                term.can_match()
                and all(each.accepts(node.labels.get(each.key)) for each in term.match_expressions)
                and all(each.accepts(node.name) for each in term.match_fields)
                for term in required.node_selector_terms
            )
        )
    )
