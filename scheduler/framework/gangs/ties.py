"""Claims that members share and that have no place yet: the first to be seated picks it for all."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scheduler.model.kind import Ref
from scheduler.model.kinds import RESOURCE_CLAIM, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


def ties_among(members: Sequence[Pod], cluster: Cluster) -> dict[str, frozenset[Ref]]:
    """By pod key, for those that have any."""
    claimants = (pod for pod in members if pod.claimed_volumes or pod.device_claims)
    wanted = {pod.key: frozenset(_open_claims(pod, cluster)) for pod in claimants}
    users = Counter(claim for claims in wanted.values() for claim in claims)
    shared = {claim for claim, count in users.items() if count > 1}
    return {key: claims & shared for key, claims in wanted.items() if claims & shared}


def _open_claims(pod: Pod, cluster: Cluster) -> Iterator[Ref]:
    for mounted in pod.claimed_volumes:
        if (storage := cluster.get(VOLUME_CLAIM, mounted.claim)) and not storage.volume:
            yield VOLUME_CLAIM, mounted.claim
    for use in pod.device_claims:
        if (devices := cluster.get(RESOURCE_CLAIM, use.claim)) and devices.allocation is None:
            yield RESOURCE_CLAIM, use.claim
