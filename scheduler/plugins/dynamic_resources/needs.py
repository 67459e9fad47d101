"""From a pod to its claims, and from those to a key, or to why it must wait."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from scheduler.framework.change import Changed
from scheduler.framework.plugin import CANNOT_SCHEDULE, Hold
from scheduler.model.devices.claims import MAX_CONSUMERS, ResourceClaim
from scheduler.model.devices.requests import Wanted
from scheduler.model.kinds import DEVICE_CLASS, RESOURCE_CLAIM
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.pod import Pod
from scheduler.plugins.dynamic_resources.demand import Demand, demand_of
from scheduler.plugins.dynamic_resources.selector import compiled
from scheduler.state.cluster import Cluster

_GRACE = 5.0
_NOT_SERVED = Hold(
    f"{CANNOT_SCHEDULE}: it has resource claims, and the cluster does not serve "
    f"{RESOURCE_CLAIM.api_version}",
    lifted_by=Changed.OBJECT,
)

Claims = dict[str, ResourceClaim]  # by what the pod calls them


class Needs(NamedTuple):
    demand: Demand | None
    confined_to: tuple[NodeTerms, ...]  # by the claims that are allocated


def claims_of(pod: Pod, cluster: Cluster) -> Claims | Hold:
    known = cluster.objects(RESOURCE_CLAIM)
    if not known.is_served:
        return _NOT_SERVED
    claims: Claims = {}
    for use in pod.device_claims:
        claim = known.by_key.get(use.claim)
        if not use.claim:
            text = f'waiting for the ResourceClaim for "{use.name}" to be made from its template'
            return Hold(text, grace=_GRACE)
        if claim is None:
            return Hold(f"{_named(use.claim)} not found", grace=_GRACE)
        if claim.terminating:
            return Hold(f"{_named(use.claim)} is being deleted")
        if use.is_generated and claim.owner_uid != pod.uid:
            return Hold(
                f"ResourceClaim {claim.key} was not created for pod {pod.key} (pod is not owner)"
            )
        if not any(claim is each for each in claims.values()):
            claims[use.name] = claim
    return claims


def needs_of(pod: Pod, claims: Claims, cluster: Cluster, steps: int) -> Needs | Hold:
    specs, confined_to = [], []
    classes: dict[str, tuple[str, ...]] = {}
    for name, claim in claims.items():
        allocation = claim.allocation
        if problem := (allocation or claim.spec).problem:
            return Hold(f"{CANNOT_SCHEDULE} because of {_named(claim.key)}: {problem}")
        if claim.is_being_released:
            return Hold(f"{_named(claim.key)} is being deallocated", grace=_GRACE)
        if len(claim.consumers) >= MAX_CONSUMERS and not claim.is_reserved_for(pod.uid):
            text = (
                f"{_named(claim.key)} is reserved for {MAX_CONSUMERS} consumers, the most allowed"
            )
            return Hold(text)
        if allocation is None:
            specs.append((name, claim.spec))
        elif allocation.nodes is not None:
            confined_to.append(allocation.nodes)
        for wanted in still_wanted(claim):
            named = cluster.get(DEVICE_CLASS, wanted.device_class)
            if named is None:
                text = f"request {wanted.name}: device class {wanted.device_class} does not exist"
                return Hold(text, unschedulable=True)
            if named.problem:
                return Hold(
                    f'{CANNOT_SCHEDULE} because of device class "{named.key}": {named.problem}'
                )
            classes[named.key] = named.selectors
    demand = demand_of(tuple(specs), tuple(classes.items()), steps) if specs else None
    return (demand and _uncompilable(demand)) or Needs(demand, tuple(confined_to))


def still_wanted(claim: ResourceClaim) -> Iterator[Wanted]:
    if claim.allocation is None:
        for alternatives in claim.spec.requests:
            yield from alternatives


@lru_cache(maxsize=1024)
def _uncompilable(demand: Demand) -> Hold | None:
    for option in demand.options:
        for check in option.checks:
            if isinstance(problem := compiled(check.expression), str):
                return Hold(f"{CANNOT_SCHEDULE}: {check.origin}: CEL compile error: {problem}")
    return None


def _named(key: str) -> str:
    return f'resourceclaim "{key.partition("/")[2]}"'
