"""Pods with resource claims, on a rig."""

from tests.builders import pod
from tests.claim_builders import claiming, resource_claim
from tests.reference.cluster import dig


def user_of(*claims, name=None, **spec):
    return pod(name or claims[0], "10m", resourceClaims=claiming(*claims), **spec)


def with_claim(name, *requests, **devices):
    """A claim and a pod of one name."""
    return resource_claim(name, *requests, **devices), user_of(name)


def claim_of(rig, name):
    return rig.server.cluster.get("ResourceClaim", f"default/{name}")


def allocation_of(rig, name):
    return dig(claim_of(rig, name), "status", "allocation")


def devices_of(rig, name):
    results = dig(allocation_of(rig, name), "devices", "results", default=[])
    return [each["device"] for each in results]


def consumers_of(rig, name):
    return [each["name"] for each in dig(claim_of(rig, name), "status", "reservedFor", default=[])]
