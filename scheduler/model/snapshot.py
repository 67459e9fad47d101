"""What a cluster held at one moment, as JSON that is decoded only by whoever needs it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from scheduler.model import kinds
from scheduler.model.kind import Json, Kind
from scheduler.model.wire import Envelope

Document = dict[str, Any]


class Stub(msgspec.Struct, frozen=True, gc=False):
    """An object that no decision reads."""

    key: str
    uid: str
    version: str


_decode_envelope = msgspec.json.Decoder(Envelope).decode


def parse_stub(json: Json) -> Stub:
    meta = _decode_envelope(json).metadata
    return Stub(meta.key, meta.uid, meta.resource_version)


POD_GROUP_KINDS = {api: f"PodGroup.{api}" for api in kinds.POD_GROUPS}
QUEUE_KIND = "Queue.berth.dev"  # Volcano has a Queue too
NOT_GIVEN = "none in the files"

DECIDING: dict[str, Kind[Any]] = {
    "Node": kinds.NODE,
    "Pod": kinds.POD,
    "Namespace": kinds.NAMESPACE,
    "Service": kinds.SERVICE,
    "ReplicationController": kinds.REPLICATION_CONTROLLER,
    "ReplicaSet": kinds.REPLICA_SET,
    "StatefulSet": kinds.STATEFUL_SET,
    "DaemonSet": kinds.DAEMON_SET,
    "PodDisruptionBudget": kinds.DISRUPTION_BUDGET,
    "PersistentVolumeClaim": kinds.VOLUME_CLAIM,
    "PersistentVolume": kinds.PERSISTENT_VOLUME,
    "StorageClass": kinds.STORAGE_CLASS,
    "CSINode": kinds.CSI_NODE,
    "CSIDriver": kinds.CSI_DRIVER,
    "CSIStorageCapacity": kinds.STORAGE_CAPACITY,
    "VolumeAttachment": kinds.VOLUME_ATTACHMENT,
    "DeviceClass": kinds.DEVICE_CLASS,
    "ResourceSlice": kinds.RESOURCE_SLICE,
    "ResourceClaim": kinds.RESOURCE_CLAIM,
    QUEUE_KIND: kinds.QUEUE,
    **{POD_GROUP_KINDS[api]: kind for api, kind in kinds.POD_GROUPS.items()},
}
"""What the engine reads, by the `kind` field, with the API group where that is ambiguous."""

SURROUNDING: dict[str, Kind[Any]] = {
    "Deployment": Kind("apps/v1", "deployments", parse_stub),
    "Job": Kind("batch/v1", "jobs", parse_stub),
    "CronJob": Kind("batch/v1", "cronjobs", parse_stub),
    "PriorityClass": Kind("scheduling.k8s.io/v1", "priorityclasses", parse_stub),
    "RuntimeClass": Kind("node.k8s.io/v1", "runtimeclasses", parse_stub),
    "LimitRange": Kind("v1", "limitranges", parse_stub),
    "ResourceQuota": Kind("v1", "resourcequotas", parse_stub),
    "ResourceClaimTemplate": Kind(
        "resource.k8s.io/v1", "resourceclaimtemplates", parse_stub, optional=True
    ),
    "Lease": Kind("coordination.k8s.io/v1", "leases", parse_stub),
    "Event": Kind("v1", "events", parse_stub),
}
"""What makes and admits pods, and what tells of schedulers and autoscalers."""

KINDS = DECIDING | SURROUNDING

CLUSTER_SCOPED = frozenset(
    {
        *("Node", "Namespace", "PersistentVolume", "StorageClass", "CSINode", "CSIDriver"),
        *("VolumeAttachment", "DeviceClass", "ResourceSlice", "PriorityClass", "RuntimeClass"),
        QUEUE_KIND,
    }
)


class Manifest(NamedTuple):
    """An object as a user wrote it, of any kind."""

    origin: str  # for messages, such as "web.yaml, line 12"
    body: Document


@dataclass
class Snapshot:
    taken_at: float  # seconds since 1970
    objects: dict[str, dict[str, Json]] = field(default_factory=dict)  # by kind, then by key
    missing: dict[str, str] = field(default_factory=dict)  # why a kind is absent or incomplete
    unserved: set[str] = field(default_factory=set)  # kinds that the cluster does not have
    unlisted: set[str] = field(default_factory=set)  # PodGroups of which the files say nothing

    def why_unknown(self, kind: str) -> str:
        """Empty if an object that is not here does not exist."""
        return self.missing.get(kind) or NOT_GIVEN * (kind in self.unlisted)

    def of(self, kind: str) -> dict[str, Json]:
        return self.objects.setdefault(kind, {})

    def get(self, kind: str, key: str) -> Document | None:
        """A copy that the caller may change."""
        json = self.of(kind).get(key)
        return None if json is None else decode(json)

    def put(self, document: Document) -> None:
        self.of(kind_of(document))[key_of(document)] = msgspec.json.encode(document)

    def copy(self) -> "Snapshot":
        objects = {kind: dict(by_key) for kind, by_key in self.objects.items()}
        absent = dict(self.missing), set(self.unserved), set(self.unlisted)
        return Snapshot(self.taken_at, objects, *absent)


def decode(json: Json) -> Document:
    document: Document = msgspec.json.decode(json)
    return document


def kind_of(document: Document) -> str:
    """Its name in KINDS, if it has one."""
    kind: str = document["kind"]
    if kind not in ("PodGroup", "Queue"):
        return kind
    in_full = f"{kind}.{str(document.get('apiVersion')).rpartition('/')[0]}"
    return in_full if in_full in KINDS else kind


def type_of(kind: str) -> Document:
    """The apiVersion and kind that an API server gives to one of KINDS."""
    return {"apiVersion": KINDS[kind].api_version, "kind": kind.partition(".")[0]}


def key_of(document: Document) -> str:
    meta = document["metadata"]
    namespace, name = meta.get("namespace"), meta["name"]
    return f"{namespace}/{name}" if namespace else str(name)


def dig(document: Any, *path: str) -> Any:
    """The value at a path of fields, or None. An object from a file may have any shape."""
    for name in path:
        if not isinstance(document, dict):
            return None
        document = document.get(name)
    return document
