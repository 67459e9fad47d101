"""What makes pods: how many, and how each differs from the others."""

from collections.abc import Callable
from dataclasses import dataclass

from scheduler.analysis.workloads.mould import Mould, Replica
from scheduler.analysis.workloads.pod_shapes import REQUIRED
from scheduler.model.node import Node
from scheduler.model.node_affinity import NodeTerm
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
    owners: tuple[Document, ...] = ()  # to be stored with its pods: a Deployment's ReplicaSet
    daemon: Pod | None = None  # as a DaemonSet's controller sees it, before admission
    is_unchanged: bool | None = None  # against the stored template; None if there is none
    is_count_unknown: bool = False  # its manifest leaves that to a stored object that is not known

    def replica(self, index: int) -> Replica:
        """The same index gives the same pod. Any index will do, also past `count`."""
        return self.mould.cast(*self.naming(index))

    def replica_for(self, node: Node) -> Replica | None:
        """A DaemonSet's pod for this node, or None if it is to have none."""
        if self.daemon is None or why_not_on(self, node):
            return None
        replica = self.mould.cast(f"{self.naming(0)[0]}-{node.name}")
        spec = replica.pod["spec"]
        affinity = spec.get("affinity", {})
        field = {"key": "metadata.name", "operator": "In", "values": [node.name]}
        pinned = {REQUIRED: {"nodeSelectorTerms": [{"matchFields": [field]}]}}
        spec["affinity"] = affinity | {"nodeAffinity": affinity.get("nodeAffinity", {}) | pinned}
        return replica


def why_not_on(workload: Workload, node: Node) -> str:
    """What keeps a DaemonSet from making a pod for this node. Empty if nothing does."""
    pod, labels = workload.daemon, node.labels
    if pod is None:
        return ""
    if pod.node_name not in ("", node.name):
        return f"its nodeName is {pod.node_name}"
    for each in pod.node_selector.requirements:
        if not each.accepts(labels.get(each.key)):
            return f"its nodeSelector asks for the label {each.key}={','.join(each.values)}"
    required = pod.affinity.node.required
    if required is not None and not any(_meets(t, node) for t in required.node_selector_terms):
        return "no term of its required node affinity matches"
    for taint in node.taints:
        if count_untolerated([taint], pod.tolerations, HARD_EFFECTS):
            value = f"={taint.value}" if taint.value else ""
            return f"it does not tolerate the taint {taint.key}{value}:{taint.effect}"
    return ""


def _meets(term: NodeTerm, node: Node) -> bool:
    """The state matches rows, and a node that is still to be added has none."""
    return (
        term.can_match()
        and all(each.accepts(node.labels.get(each.key)) for each in term.match_expressions)
        and all(each.accepts(node.name) for each in term.match_fields)
    )
