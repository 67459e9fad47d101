"""Whether several pods can all have their volumes and devices, by counting.

It knows one small world. Volumes are alike, and LOCAL to a node or PROVISIONED on any. A LINK is a
device that all nodes reach. Any other device is in a pool that has its node's name.
"""

from collections import Counter

from tests.claim_builders import SELECTED_NODE
from tests.reference import allocator, device_claims, volume_claims
from tests.reference.cluster import annotations, dig, key

LOCAL, PROVISIONED, LINK = "local", "provisioned", "link"
ANYWHERE = "anywhere"


def claims_of(cluster, pod):
    return [*volume_claims.claims(cluster, pod), *device_claims.claims(cluster, pod)]


def home_of(cluster, claim):
    """The node to which the claim is tied, ANYWHERE for a link, or None if it has nothing yet."""
    if claim["kind"] == "ResourceClaim":
        results = dig(device_claims.allocation(claim), "devices", "results", default=[])
        return next((_site(each["pool"]) for each in results), None)
    volumes = cluster.all("PersistentVolume")
    promised = (each for each in volumes if volume_claims.is_promised_to(each, claim))
    return next(map(_host, promised), annotations(claim).get(SELECTED_NODE))


class Supplies:
    def __init__(self, cluster):
        self._cluster, self._needs = cluster, {}
        self._free = Counter(
            (LOCAL, _host(each))
            for each in cluster.all("PersistentVolume")
            if "claimRef" not in each["spec"]
        )
        for each in cluster.all("ResourceSlice"):
            self._free["device", _site(key(each))] += len(each["spec"]["devices"])
        self._free.subtract(("device", _site(p)) for _, p, _ in allocator.held_devices(cluster))

    def suffice(self, seats):
        """`seats` are pairs of a pod and a node's name."""
        homes, taken = {}, Counter()
        for pod, node in seats:
            for claim, home, (what, count, is_link) in self._needs_of(pod):
                site = ANYWHERE if is_link else node
                if claim not in homes and home is None and what != PROVISIONED:
                    taken[what, site] += count
                if homes.setdefault(claim, home or site) != site:
                    return False
        return taken <= +self._free

    def _needs_of(self, pod):
        if key(pod) not in self._needs:
            self._needs[key(pod)] = [
                (each["metadata"]["uid"], home_of(self._cluster, each), _wish(each))
                for each in claims_of(self._cluster, pod)
            ]
        return self._needs[key(pod)]


def _wish(claim):
    if claim["kind"] != "ResourceClaim":
        return volume_claims.class_name(claim), 1, False
    [asked] = (each["exactly"] for each in allocator.requests_of(claim))
    return "device", asked["count"], asked["deviceClassName"] == LINK


def _site(pool):
    return ANYWHERE if pool == LINK else pool


def _host(volume):
    [term] = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    return term["matchExpressions"][0]["values"][0]
