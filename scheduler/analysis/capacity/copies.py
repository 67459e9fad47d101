"""New pods of a workload, as a world is to see them."""

from collections.abc import Iterator
from itertools import count

import msgspec

from scheduler.analysis.workloads import Workload
from scheduler.analysis.world import World
from scheduler.model.kinds import VOLUME_CLAIM
from scheduler.model.pod import Pod


def copies_of(workload: Workload, world: World) -> Iterator[Pod]:
    """Without end. Each one's claims are stored as it is made. None is in a gang."""
    for index in count():
        document, claims = workload.replica(index)
        pod: Pod = world.parse("Pod", msgspec.json.encode(document))
        if pod.key not in world.cluster.pods.by_key and pod.key not in world.pending:
            for claim in claims:
                world.add(claim)
            yield msgspec.structs.replace(pod, gang=None) if pod.gang else pod


def single_node_claims(pod: Pod, other: Pod, world: World) -> list[str]:
    """Those that both pods mount, though only one node can."""
    shared = sorted({use.claim for use in set(pod.claimed_volumes) & set(other.claimed_volumes)})
    claims = filter(None, (world.cluster.get(VOLUME_CLAIM, key) for key in shared))
    return [claim.name for claim in claims if claim.format.access_modes == {"ReadWriteOnce"}]
