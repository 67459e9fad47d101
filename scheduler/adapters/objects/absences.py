"""Which kinds a dump seems to have left out. Only those that could change an answer are named."""

import re
from collections.abc import Iterable, Iterator

from scheduler.model.kind import Json
from scheduler.model.queue import QUEUE_LABEL
from scheduler.model.snapshot import NOT_GIVEN, QUEUE_KIND, Snapshot

_REAL_NODE = re.compile(rb'"osImage":\s*"[^"]')
_OWNERS = {
    "ReplicaSet": re.compile(rb'"kind":\s*"ReplicaSet"'),
    "DaemonSet": re.compile(rb'"kind":\s*"DaemonSet"'),
}
_TEMPLATED = ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")


def infer_missing(snapshot: Snapshot, listed: set[str]) -> None:
    """`listed` has the kinds that the files speak for, even if with an empty list."""
    for kind in _wanted(snapshot):
        if kind not in listed:
            snapshot.missing.setdefault(kind, NOT_GIVEN)
    namespaces = {key.partition("/")[0] for key in snapshot.of("Pod")}
    # Real nodes, which name their system, run pods of kube-system or the like beside any others.
    if len(namespaces) == 1 and any(map(_REAL_NODE.search, snapshot.of("Node").values())):
        why = f"the files have only those in {namespaces.pop()}; was -A left out?"
        snapshot.missing.setdefault("Pod", why)


def _wanted(snapshot: Snapshot) -> Iterator[str]:
    yield from ("Node", "Pod", "Lease")
    for kind, named in _OWNERS.items():
        if not snapshot.of(kind) and any(map(named.search, snapshot.of("Pod").values())):
            yield kind
    waiting = list(filter(_is_waiting, snapshot.of("Pod").values()))
    unplaced = waiting + [json for kind in _TEMPLATED for json in snapshot.of(kind).values()]
    if snapshot.of(QUEUE_KIND) or _mention(unplaced, "namespaceSelector"):
        yield "Namespace"
    if _mention([*unplaced, *snapshot.of("Namespace").values()], QUEUE_LABEL):
        yield QUEUE_KIND
    if _mention(unplaced, "priorityClassName"):
        yield from ("PriorityClass", "PodDisruptionBudget")
    if any(_mention(unplaced, name) for name in ("claimName", "ephemeral", "volumeClaimTemplates")):
        yield from ("PersistentVolumeClaim", "StorageClass")
        claims = snapshot.of("PersistentVolumeClaim").values()
        if not claims or _mention(claims, "volumeName"):
            yield "PersistentVolume"
        if _mention(snapshot.of("PersistentVolume").values(), "csi"):
            yield "CSINode"
    if _mention(unplaced, "resourceClaims"):
        yield from ("ResourceClaim", "ResourceSlice", "DeviceClass")
    if _mention(waiting, "Unschedulable"):
        yield "Event"


def _is_waiting(pod: Json) -> bool:
    """The phase is near the end, which settles most pods without a look at the rest."""
    return b'"Running"' not in bytes(memoryview(pod)[-512:]) and b'"nodeName"' not in bytes(pod)


def _mention(objects: Iterable[Json], word: str) -> bool:
    """A search of the text is enough for a caveat, and far quicker than decoding."""
    quoted = f'"{word}"'.encode()
    return any(quoted in bytes(json) for json in objects)
