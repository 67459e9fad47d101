"""What the volume controller and a provisioner would do, for a server in memory."""

from tests.claim_builders import BIND_COMPLETED, volume
from tests.reference.cluster import dig, name


def stored(rig, kind, object_name):
    [found] = [each for each in rig.server.cluster.all(kind) if name(each) == object_name]
    return found


def owners(rig):
    """The claim that each volume is set aside for."""
    volumes = rig.server.cluster.all("PersistentVolume")
    return {name(v): claim for v in volumes if (claim := dig(v, "spec", "claimRef", "name"))}


def complete_bindings(rig):
    for volume_name, claim_name in owners(rig).items():
        rig.patch(
            stored(rig, "PersistentVolumeClaim", claim_name),
            metadata={"annotations": {BIND_COMPLETED: "yes"}},
            spec={"volumeName": volume_name},
        )


def provision(rig, claim_name, on):
    reference = {"namespace": "default", "name": claim_name}
    rig.add(volume(f"for-{claim_name}", on=on, claimRef=reference))
    complete_bindings(rig)
