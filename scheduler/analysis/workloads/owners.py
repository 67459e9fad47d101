"""The objects that stand between a stored workload and its pods."""

from collections.abc import Iterable, Iterator

from scheduler.analysis.workloads.identity import controller_of
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document, Snapshot, decode, dig, key_of

TEMPLATE_HASH = "pod-template-hash"
_REVISION = "deployment.kubernetes.io/revision"
_CHILDREN = {"Deployment": "ReplicaSet", "CronJob": "Job"}


def controllers_of(snapshot: Snapshot, kind: str, key: str) -> set[tuple[str, str]]:
    """The kinds and names that this workload's pods have as their `owner`, in its namespace."""
    if kind not in _CHILDREN:
        return set() if kind == "Pod" else {(kind, key.partition("/")[2])}
    return {(_CHILDREN[kind], name) for name, _ in _children(snapshot, kind, key)}


def pods_of(snapshot: Snapshot, pods: Iterable[Pod], kind: str, key: str) -> list[Pod]:
    """Those of these pods that are the workload's. A Pod is its own."""
    if kind == "Pod":
        return [pod for pod in pods if pod.key == key]
    controllers, (namespace, _, name) = controllers_of(snapshot, kind, key), key.partition("/")
    return [
        pod
        for pod in pods
        if pod.namespace == namespace
        and pod.owner is not None
        and (
            (pod.owner.kind, pod.owner.name) in controllers
            or (pod.owner.kind == _CHILDREN.get(kind) and _unlisted_parent(snapshot, pod) == name)
        )
    ]


def _unlisted_parent(snapshot: Snapshot, pod: Pod) -> str | None:
    """A dump may lack the pod's ReplicaSet or Job, whose name then tells what made it."""
    if pod.owner is None or f"{pod.namespace}/{pod.owner.name}" in snapshot.of(pod.owner.kind):
        return None
    parent, _, suffix = pod.owner.name.rpartition("-")
    if pod.owner.kind == "ReplicaSet":
        return parent if suffix == pod.labels.get(TEMPLATE_HASH) else None
    return parent if suffix.isdecimal() and len(suffix) == 8 else None  # minutes since 1970


def current_hash(snapshot: Snapshot, deployment: Document) -> str | None:
    """That of the ReplicaSet which the Deployment would scale up."""

    def recency(replica_set: Document) -> tuple[int, bool, str]:
        revision = str(dig(replica_set, "metadata", "annotations", _REVISION))
        return (
            int(revision) if revision.isdecimal() and len(revision) < 20 else 0,
            bool(dig(replica_set, "spec", "replicas")),
            str(dig(replica_set, "metadata", "creationTimestamp")),
        )

    replica_sets = [each for _, each in _children(snapshot, "Deployment", key_of(deployment))]
    found = dig(max(replica_sets, key=recency, default=None), "metadata", "labels", TEMPLATE_HASH)
    return found if isinstance(found, str) else None


def _children(snapshot: Snapshot, kind: str, key: str) -> Iterator[tuple[str, Document]]:
    namespace, _, name = key.partition("/")
    for child_key, json in snapshot.of(_CHILDREN[kind]).items():
        if child_key.startswith(f"{namespace}/"):
            child = decode(json)
            if controller_of(child) == (kind, name):
                yield child_key.partition("/")[2], child
