"""Whether an evicted pod can come back on another node."""

from functools import lru_cache

from scheduler.model.kinds import PERSISTENT_VOLUME, VOLUME_CLAIM
from scheduler.model.labels import HOSTNAME, Requirement
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


def is_stuck(pod: Pod, cluster: Cluster) -> bool:
    return pod.owner is None or is_tied(pod, cluster)


def is_stuck_by_itself(pod: Pod) -> bool:
    return pod.owner is None or _is_tied_by_itself(pod)


def is_tied(pod: Pod, cluster: Cluster) -> bool:
    """Whether it can run on no other node."""
    return _is_tied_by_itself(pod) or _has_local_volume(pod, cluster)


def _is_tied_by_itself(pod: Pod) -> bool:
    if comes_with_its_node(pod):
        return True
    selector, required = pod.node_selector.requirements, pod.affinity.node.required
    return bool(selector and _hostnames(selector)) or (
        required is not None and _allow_one_node(required)
    )


def _has_local_volume(pod: Pod, cluster: Cluster) -> bool:
    for use in pod.claimed_volumes:
        # An ephemeral volume goes with its pod, and the next pod gets a new one.
        claim = None if use.is_ephemeral else cluster.get(VOLUME_CLAIM, use.claim)
        volume = cluster.get(PERSISTENT_VOLUME, claim.volume) if claim else None
        if volume and volume.affinity and _allow_one_node(volume.affinity):
            return True
    return False


@lru_cache(maxsize=2048)
def _allow_one_node(terms: NodeTerms) -> bool:
    named = [
        term.named_nodes() or _hostnames(term.match_expressions)
        for term in terms.node_selector_terms
    ]
    return all(named) and len(frozenset[str]().union(*named)) == 1


def _hostnames(requirements: tuple[Requirement, ...]) -> frozenset[str]:
    listing = (each for each in requirements if (each.key, each.operator) == (HOSTNAME, "In"))
    return frozenset(next((each.values for each in listing), ()))
