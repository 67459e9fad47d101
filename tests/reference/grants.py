"""What a decision writes to volumes and claims, as sets of facts that can be compared."""

import json
from itertools import product

from tests.reference import allocator, device_claims, volume_binding
from tests.reference.cluster import annotations, dig, key, name
from tests.reference.volume_claims import SELECTED_NODE


def written(cluster, objects):
    """What would be new in the cluster, were these objects stored."""
    facts = set()
    for obj in objects:
        stored = cluster.get(obj["kind"], key(obj))
        facts |= _facts(obj) - _facts(stored)
        if device_claims.allocation(stored) is not None and device_claims.allocation(obj) is None:
            facts |= release(key(obj))
    return frozenset(facts)


def release(claim_key):
    return frozenset([(claim_key, "is released")])


def possible(attempt, node):
    """Every set of facts that kube-scheduler could write to put the pod on this node."""
    volumes = _volumes(attempt, node) if attempt.profile.runs("VolumeBinding") else [set()]
    devices = _devices(attempt, node) if attempt.profile.runs("DynamicResources") else [set()]
    return {frozenset(one | other) for one, other in product(volumes, devices)}


def _volumes(attempt, node):
    for pairs in volume_binding.matchings(attempt, node):
        yield {
            (key(claim), "gets the volume", name(volume))
            if volume
            else (key(claim), "is made on", name(node))
            for claim, volume in pairs
            if "claimRef" not in dig(volume, "spec", default={})
            and SELECTED_NODE not in annotations(claim)
        }


def _devices(attempt, node):
    uid = attempt.pod["metadata"].get("uid")
    reserved = {
        (key(claim), "is reserved for", uid)
        for claim in device_claims.claims(attempt.cluster, attempt.pod)
        if uid not in device_claims.consumers(claim)
    }
    if not (wanted := device_claims.unallocated(attempt)):
        yield reserved
        return
    for picks in allocator.allocations(attempt.cluster, wanted, node):
        facts = {
            (key(p.claim), "gets the device", p.request, *p.device.identity, p.is_admin)
            for p in picks
        }
        for claim in wanted:
            slices = [pick.device.slice_spec for pick in picks if pick.claim is claim]
            facts.add((key(claim), "works on", *_reach(slices)))
        yield reserved | facts


def _reach(slices):
    """The requirements that a node must meet to use devices of all these slices."""
    for spec in slices:
        if node_name := spec.get("nodeName"):
            field = {"key": "metadata.name", "operator": "In", "values": [node_name]}
            return _requirements([{"nodeSelectorTerms": [{"matchFields": [field]}]}])
    return _requirements([spec.get("nodeSelector") for spec in slices])


def _requirements(selectors):
    terms = [term for each in selectors for term in dig(each, "nodeSelectorTerms", default=[])]
    return sorted(
        {
            json.dumps([part, each["key"], each["operator"], sorted(each.get("values", []))])
            for term in terms
            for part, listed in term.items()
            for each in listed
        }
    )


def _facts(obj):
    if obj["kind"] == "PersistentVolume":
        claim = obj["spec"].get("claimRef")
        return {(key({"metadata": claim}), "gets the volume", name(obj))} if claim else set()
    if obj["kind"] == "PersistentVolumeClaim":
        node_name = annotations(obj).get(SELECTED_NODE)
        return {(key(obj), "is made on", node_name)} if node_name else set()
    facts = {(key(obj), "is reserved for", uid) for uid in device_claims.consumers(obj)}
    if (allocation := device_claims.allocation(obj)) is not None:
        facts.add((key(obj), "works on", *_requirements([allocation.get("nodeSelector")])))
        for result in dig(allocation, "devices", "results", default=[]):
            where = (result[field] for field in ("request", "driver", "pool", "device"))
            facts.add((key(obj), "gets the device", *where, bool(result.get("adminAccess"))))
    return facts
