"""The volumes and resource claims that a pod names."""

from typing import NamedTuple

from scheduler.model.disks import Disk
from scheduler.model.pod_wire import WirePod


class VolumeUse(NamedTuple):
    claim: str  # the key of a PersistentVolumeClaim
    is_ephemeral: bool  # so the pod must own it


class DeviceUse(NamedTuple):
    name: str  # as the pod's containers call it
    claim: str  # the key of a ResourceClaim; empty until one is made from the template
    is_generated: bool  # so the pod must own it


def volumes_of(pod: WirePod) -> tuple[tuple[VolumeUse, ...], tuple[Disk, ...]]:
    uses: dict[str, bool] = {}
    namespace, disks = pod.metadata.namespace, []
    for volume in pod.spec.volumes or ():
        if named := volume.persistent_volume_claim:
            uses.setdefault(f"{namespace}/{named.claim_name}", False)
        elif volume.ephemeral:
            uses[f"{pod.metadata.key}-{volume.name}"] = True
        elif disk := volume.disk():
            disks.append(disk)
    return tuple(map(VolumeUse._make, uses.items())) if uses else (), tuple(disks)


def devices_of(pod: WirePod) -> tuple[DeviceUse, ...]:
    namespace, uses = pod.metadata.namespace, []
    made = {
        each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses or ()
    }
    for each in pod.spec.resource_claims or ():
        if each.resource_claim_name:
            uses.append(DeviceUse(each.name, f"{namespace}/{each.resource_claim_name}", False))
        elif each.name not in made:
            uses.append(DeviceUse(each.name, "", True))
        elif made[each.name]:  # else the controller found that none is needed
            uses.append(DeviceUse(each.name, f"{namespace}/{made[each.name]}", True))
    return tuple(uses)
