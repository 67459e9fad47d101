"""New pods of a workload, as a world is to see them."""

from collections.abc import Iterator
from itertools import count

import msgspec

from scheduler.analysis.workloads import Workload
from scheduler.analysis.world import World
from scheduler.model.kinds import PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.storage import StorageClass


def copies_of(workload: Workload, world: World) -> Iterator[Pod]:
    """Without end. Each one's claims are stored as it is made."""
    for index in count():
        document, claims = workload.replica(index)
        pod: Pod = world.parse("Pod", msgspec.json.encode(document))
        if pod.key not in world.cluster.pods.by_key and pod.key not in world.pending:
            for claim in claims:
                world.add(claim)
            yield pod


def await_consumers(pod: Pod, world: World) -> list[str]:
    """Lets the claims that others would bind at once wait for the pod, and names their classes.

    Nobody can tell where such a volume would be, so it is put where the pod has room.
    """
    cluster, changed = world.cluster, []
    for use in pod.claimed_volumes:
        claim = cluster.get(VOLUME_CLAIM, use.claim)
        if claim is None or claim.volume:
            continue
        name = claim.storage_class
        found = cluster.get(STORAGE_CLASS, name)
        volumes = cluster.objects(PERSISTENT_VOLUME).by_key.values()
        if found is None and any(each.storage_class == name for each in volumes):
            found = StorageClass(name, "", "", "", False, None)
        if found is not None and not found.waits_for_consumer:
            waiting = msgspec.structs.replace(found, waits_for_consumer=True)
            cluster.set_object(STORAGE_CLASS, name, waiting)
            changed.append(name)
    return changed


def single_node_claims(pod: Pod, other: Pod, world: World) -> list[str]:
    """Those that both pods mount, though only one node can."""
    shared = sorted({use.claim for use in set(pod.claimed_volumes) & set(other.claimed_volumes)})
    claims = filter(None, (world.cluster.get(VOLUME_CLAIM, key) for key in shared))
    return [claim.name for claim in claims if claim.format.access_modes == {"ReadWriteOnce"}]
