"""What a hub reads of a member, and so what the member's role must allow."""

from scheduler.adapters.kube.permissions import Permission
from scheduler.model.snapshot import KINDS, POD_GROUP_KINDS, QUEUE_KIND

VIEWED_KINDS = (
    *("Node", "Pod", "Namespace"),
    *("PriorityClass", "RuntimeClass", "LimitRange", "ResourceQuota"),
    *("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "VolumeAttachment"),
    *("CSINode", "CSIDriver", "CSIStorageCapacity"),
    *("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"),
    *(QUEUE_KIND, *POD_GROUP_KINDS.values()),
    "Lease",  # a member that runs Berth publishes its configuration in one
)
"""What a trial placement reads."""

WATCHED_KINDS = (*VIEWED_KINDS, "Job")
"""Each is listed and watched across the cluster."""

ESSENTIAL_KINDS = ("Node", "Pod", "Namespace", "Job")
"""Without these a member is not ready. It is judged without any of the others that it withholds."""


def to_follow(*kinds: str) -> list[Permission]:
    return [
        Permission(verb, KINDS[kind].plural, KINDS[kind].group)
        for kind in kinds
        for verb in ("list", "watch")
    ]
