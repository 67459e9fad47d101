"""A node that does not exist yet, made like one that does."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from scheduler.analysis.workloads import Workload, workload_in
from scheduler.model.errors import BerthError
from scheduler.model.labels import HOSTNAME
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document, Snapshot, decode, dig

CORDON_TAINT = "node.kubernetes.io/unschedulable"

_AILMENTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
_DEPARTURES = (
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
)


def is_ailment(taint_key: str) -> bool:
    """Whether Kubernetes sets this taint, for the state that a node is in."""
    return taint_key.startswith(_AILMENTS)


def is_departure(taint_key: str) -> bool:
    """Whether an autoscaler sets this taint on a node that it means to remove."""
    return taint_key in _DEPARTURES


def daemon_sets(snapshot: Snapshot) -> dict[str, Workload]:
    """Without those whose pods cannot be made from what the snapshot has."""
    found = {}
    for key in sorted(snapshot.of("DaemonSet")):
        with suppress(BerthError):
            if workload := workload_in(snapshot, "DaemonSet", key):
                found[key] = workload
    return found


def needs_a_copy(pod: Pod, daemons: Collection[str]) -> bool:
    """Whether a node like this pod's has its twin, and none of these DaemonSets makes that."""
    owner = f"{pod.namespace}/{pod.owner.name}" if pod.owner else ""
    return comes_with_its_node(pod) and owner not in daemons


def node_like(snapshot: Snapshot, model_name: str, new_name: str) -> list[Document]:
    return next(nodes_like(snapshot, model_name, [new_name]))


def nodes_like(
    snapshot: Snapshot, model_name: str, new_names: Iterable[str]
) -> Iterator[list[Document]]:
    """For each name a healthy Node, then its CSINode and its ResourceSlices."""
    node = snapshot.get("Node", model_name)
    if node is None:
        raise KeyError(model_name)
    csi_node = snapshot.get("CSINode", model_name)
    quoted = f'"{model_name}"'.encode()
    slices = [
        decode(json) for json in snapshot.of("ResourceSlice").values() if quoted in bytes(json)
    ]
    slices = [each for each in slices if dig(each, "spec", "nodeName") == model_name]
    for name in new_names:
        made = [_node(node, name)]
        if csi_node is not None:
            made.append(_object("storage.k8s.io/v1", "CSINode", name, csi_node.get("spec") or {}))
        made += [_slice(each, name, at) for at, each in enumerate(slices)]
        yield made


def _node(model: Document, name: str) -> Document:
    labels = dig(model, "metadata", "labels") or {}
    # Drivers of local disks name the node in labels of their own, and the disks stay behind.
    old_names = {model["metadata"]["name"], labels.get(HOSTNAME)}
    labels = {key: name if value in old_names else value for key, value in labels.items()}
    taints = [
        taint
        for taint in dig(model, "spec", "taints") or ()
        if not is_ailment(taint.get("key", "")) and not is_departure(taint.get("key", ""))
    ]
    made = _object("v1", "Node", name, {"taints": taints} if taints else {})
    made["metadata"]["labels"] = labels | {HOSTNAME: name}
    allocatable = dig(model, "status", "allocatable") or {}
    capacity = dig(model, "status", "capacity") or allocatable
    return made | {"status": {"allocatable": dict(allocatable), "capacity": dict(capacity)}}


def _slice(model: Document, node_name: str, number: int) -> Document:
    spec = model["spec"]
    pool, old_name = spec.get("pool") or {}, spec["nodeName"]
    pool_name = node_name if pool.get("name") == old_name else f"{pool.get('name')}-{node_name}"
    spec = spec | {"nodeName": node_name, "pool": pool | {"name": pool_name}}
    return _object("resource.k8s.io/v1", "ResourceSlice", f"{node_name}-{number}", spec)


def _object(api_version: str, kind: str, name: str, spec: Document) -> Document:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}
