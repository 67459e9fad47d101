"""Finds devices for a pod's ResourceClaims, and allocates and reserves those before the bind."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from scheduler.framework.attempt import Attempt
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import ArgumentError, Hold, PodError, Reads, Reason
from scheduler.framework.post_filter import NoPlan, PostFilter, Release
from scheduler.framework.reservation import Edit, Reservation, Reserving
from scheduler.model.devices.claims import FINALIZER, Consumer, ResourceClaim
from scheduler.model.duration import Duration
from scheduler.model.kind import Kind, Ref
from scheduler.model.kinds import DEVICE_CLASS, RESOURCE_CLAIM, RESOURCE_SLICE
from scheduler.model.pod import Pod
from scheduler.plugins.dynamic_resources import edits
from scheduler.plugins.dynamic_resources.allocator import Allocator
from scheduler.plugins.dynamic_resources.budget import steps_per_node
from scheduler.plugins.dynamic_resources.needs import Needs, claims_of, needs_of, still_wanted
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_any_term
from scheduler.state.rows import Rows

_UNAVAILABLE = Reason("resourceclaim not available on the node", lifted_by=Changed.NODE)
_NO_PLAN = NoPlan("")


@dataclass(frozen=True)
class DynamicResources(Reserving[Needs], PostFilter):
    """Gives devices to a pod's resource claims."""

    watches: ClassVar[tuple[Kind[Any], ...]] = (DEVICE_CLASS, RESOURCE_SLICE, RESOURCE_CLAIM)
    patches: ClassVar = ((RESOURCE_CLAIM, ""), (RESOURCE_CLAIM, "status"))
    reads: ClassVar[Reads] = Reads.CLUSTER

    filter_timeout: Duration = Duration(10.0)  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.filter_timeout < 0:
            raise ArgumentError("filterTimeout", "cannot be negative")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Needs | Hold | None:
        if not pod.device_claims:
            return None
        claims = claims_of(pod, cluster)
        if isinstance(claims, Hold):
            return claims
        cluster.index(Allocator).allowance.renew()  # an attempt starts here
        return needs_of(pod, claims, cluster, steps_per_node(self.filter_timeout))

    def uses(self, pod: Pod, cluster: Cluster) -> Iterator[Ref]:
        yield from ((RESOURCE_CLAIM, use.claim) for use in pod.device_claims if use.claim)
        for claim in _existing_claims(pod, cluster):
            yield from ((DEVICE_CLASS, wanted.device_class) for wanted in still_wanted(claim))

    def filter(self, key: Needs, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        refusals = []
        if key.demand:
            outcomes = rows.cluster.index(Allocator).outcomes(key.demand, rows.cluster)
            refusals = list(outcomes.refusals(rows))
        yield from refusals
        if key.confined_to:
            unavailable = rows.filled(False)
            for terms in key.confined_to:
                unavailable |= ~match_any_term(terms, rows)
            for _, refused in refusals:
                unavailable &= ~refused
            yield _UNAVAILABLE, unavailable

    def may_abort(self, key: Needs, cluster: Cluster) -> bool:
        demand = key.demand
        return demand is not None and cluster.index(Allocator).outcomes(demand, cluster).may_abort()

    def minds(self, key: Needs, other: Pod, cluster: Cluster) -> bool:
        return False

    def wakes(self, key: Needs, change: Change, standing: Standing) -> bool:
        allocator = change.cluster.index(Allocator)
        if key.demand and allocator.is_behind(key.demand):
            return True
        if change.what is Changed.NODE:
            return bool(change.new_node or key.confined_to or allocator.inventory.shared)
        if change.kind is RESOURCE_CLAIM and key.demand and change.old:
            return any(each not in allocator.inventory.holders for each in change.old.held)
        return change.kind is RESOURCE_SLICE and key.demand is not None

    def reserve(self, pod: Pod, row: int, cluster: Cluster) -> Reservation | None:
        if not pod.device_claims:
            return None
        claims, steps = claims_of(pod, cluster), steps_per_node(self.filter_timeout)
        if isinstance(claims, Hold):
            raise PodError(claims.text)
        needs = needs_of(pod, claims, cluster, steps)
        if isinstance(needs, Hold):
            raise PodError(needs.text)
        demand = needs.demand
        grants = cluster.index(Allocator).allocate(demand, row, cluster) if demand else []
        changes = []
        for name, claim in claims.items():
            own = [each for each in grants if demand and demand.claims[each.option.claim] == name]
            changes.append(edits.reserving(claim, pod, own, cluster))
        keys = [claim.key for claim in claims.values()]
        watched = tuple((RESOURCE_CLAIM, key) for key in keys)
        return Reservation(tuple(changes), awaited=partial(_check, keys, pod.uid), watched=watched)

    def release(self, pod: Pod, cluster: Cluster) -> Iterator[Edit]:
        for claim in _existing_claims(pod, cluster):
            if claim.is_reserved_for(pod.uid) and not claim.is_being_released:
                yield edits.unreserving(claim, pod)

    def make_room(self, attempt: Attempt) -> Release | NoPlan:
        pod, cluster = attempt.pod, attempt.cluster
        if not pod.device_claims:
            return _NO_PLAN
        blocked = [each.rows for each in attempt.diagnosis.first if each.reason is _UNAVAILABLE]
        for claim in _existing_claims(pod, cluster) if blocked else ():
            terms = claim.allocation and claim.allocation.nodes
            if terms and all(each.uid == pod.uid for each in claim.consumers):
                unavailable = ~match_any_term(terms, Rows(cluster))
                if any((rows & unavailable).any() for rows in blocked):
                    text = "deallocation of ResourceClaim completed"
                    return Release(text, (edits.deallocating(claim),))
        return _NO_PLAN

    def unsettled(self, cluster: Cluster) -> Iterator[Ref]:
        """A late write could allocate a claim, or take back one that needs no write to be used."""
        for claim in cluster.objects(RESOURCE_CLAIM).by_key.values():
            may_be_allocated = claim.allocation is None and FINALIZER in claim.finalizers
            if may_be_allocated or any(_is_waiting(c, claim, cluster) for c in claim.consumers):
                yield RESOURCE_CLAIM, claim.key


def _existing_claims(pod: Pod, cluster: Cluster) -> Iterable[ResourceClaim]:
    keys = dict.fromkeys(use.claim for use in pod.device_claims)
    return [claim for key in keys if (claim := cluster.get(RESOURCE_CLAIM, key))]


def _check(keys: list[str], pod_uid: str, cluster: Cluster) -> str:
    """Nothing is awaited, but the claims must stay the pod's."""
    for key in keys:
        claim = cluster.get(RESOURCE_CLAIM, key)
        if claim is None or claim.terminating:
            raise PodError(f"ResourceClaim {key} was deleted before the bind")
        if not claim.is_reserved_for(pod_uid) or claim.is_being_released:
            raise PodError(f"ResourceClaim {key} lost its reservation before the bind")
    return ""


def _is_waiting(consumer: Consumer, claim: ResourceClaim, cluster: Cluster) -> bool:
    if consumer.api_group or consumer.resource != "pods":
        return False
    placed = cluster.pods.by_key.get(f"{claim.key.partition('/')[0]}/{consumer.name}")
    return placed is None or placed.uid != consumer.uid
