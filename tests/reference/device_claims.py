"""DynamicResources: a pod's ResourceClaims, where they can be used, and which of them block it."""

from tests.reference import allocator, matching
from tests.reference.attempt import FAILED, hopeless
from tests.reference.cluster import dig, is_controlled_by, is_terminating, key, namespace

UNAVAILABLE = hopeless("resourceclaim not available on the node")


def claim_keys(pod):
    statuses = dig(pod, "status", "resourceClaimStatuses", default=[])
    made = {status["name"]: status.get("resourceClaimName") for status in statuses}
    names = (each.get("resourceClaimName") or made.get(each["name"]) for each in _entries(pod))
    return [f"{namespace(pod)}/{each}" for each in names]


def claims(cluster, pod):
    """None stands for one that is missing, terminating or made for another pod."""

    def usable(entry, claim_key):
        claim = cluster.get("ResourceClaim", claim_key)
        if claim is None or is_terminating(claim):
            return None
        return claim if "resourceClaimName" in entry or is_controlled_by(claim, pod) else None

    return list(map(usable, _entries(pod), claim_keys(pod)))


def allocation(claim):
    return dig(claim, "status", "allocation")


def consumers(claim):
    return {each["uid"] for each in dig(claim, "status", "reservedFor", default=[])}


def unallocated(attempt):
    return [claim for claim in claims(attempt.cluster, attempt.pod) if allocation(claim) is None]


def is_available(claim, node):
    selector = dig(allocation(claim), "nodeSelector")
    return selector is None or matching.selects_node(selector, node)


def rejection(attempt):
    if None in claims(attempt.cluster, attempt.pod):
        return None
    for claim in unallocated(attempt):
        for request in allocator.requests_of(claim):
            for called, asked in allocator.alternatives(request).items():
                if not attempt.cluster.get("DeviceClass", wanted := asked["deviceClassName"]):
                    return f"request {called}: device class {wanted} does not exist"
    return None


def filter_devices(attempt, node):
    if wanted := unallocated(attempt):
        try:
            if next(allocator.allocations(attempt.cluster, wanted, node)) is None:
                return hopeless("cannot allocate all claims")
        except allocator.AllocationError:
            return FAILED
    if all(is_available(claim, node) for claim in claims(attempt.cluster, attempt.pod)):
        return None
    return UNAVAILABLE


def releasable(attempt, refusals):
    """The keys of the claims that were all that kept the pod off a node, and that nobody uses."""
    return frozenset(
        key(claim)
        for claim in claims(attempt.cluster, attempt.pod)
        if consumers(claim) <= {attempt.pod["metadata"].get("uid")}
        for node in attempt.nodes
        if refusals[key(node)].reasons == UNAVAILABLE.reasons and not is_available(claim, node)
    )


def _entries(pod):
    return pod["spec"].get("resourceClaims", [])
