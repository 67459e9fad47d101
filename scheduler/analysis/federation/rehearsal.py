"""A trial placement of all of a Job's parallel pods on a member's nodes. It evicts nobody."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.json import encode
from msgspec.structs import replace

from scheduler.analysis.capacity.rounds import is_order_free
from scheduler.analysis.capacity.together import required_topology
from scheduler.analysis.workloads import Workload
from scheduler.analysis.world import World
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Held
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.seating import arrange, as_many_as_fit, take_seat
from scheduler.framework.gangs.shapes import Shape, shapes_of
from scheduler.model.devices.claims import ResourceClaim
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.kinds import RESOURCE_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.snapshot import DECIDING, Document
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial


class StandIn(NamedTuple):
    """A pod that a Job is about to have, with what it takes."""

    pod: Pod
    row: int
    document: Document  # of any of the Job's pods, for quotas
    devices: Sequence[ResourceClaim]  # its own claims, allocated


class Rehearsal(NamedTuple):
    seats: Sequence[StandIn] = ()
    refusal: str = ""


_Seating = Sequence[Seat] | str  # or why there is none


def rehearse(workload: Workload, prefix: str, world: World) -> Rehearsal:
    """Leaves the world as it was. The pods' keys start with `prefix`."""
    cluster = world.cluster
    with Trial(cluster) as trial:
        seats = _seating(workload, prefix, world, trial)
        if isinstance(seats, str):
            return Rehearsal(refusal=seats)
        claims = [_claims_of(seat.pod, cluster) if seat.pod.device_claims else () for seat in seats]
    document, stored = workload.replica(0).pod, cluster.objects(RESOURCE_CLAIM).by_key
    own = (each and [claim for claim in each if claim.key not in stored] for each in claims)
    return Rehearsal(
        [StandIn(*seat, document, each) for seat, each in zip(seats, own, strict=True)]
    )


def _claims_of(pod: Pod, cluster: Cluster) -> Sequence[ResourceClaim]:
    return list(filter(None, (cluster.get(RESOURCE_CLAIM, use.claim) for use in pod.device_claims)))


def _seating(workload: Workload, prefix: str, world: World, trial: Trial) -> _Seating:
    first = _pod(workload, 0, prefix, world, trial)
    decider = world.decider_for(first)
    with decider.attempting(first, world.now) as attempt:
        if isinstance(attempt, Held):
            return attempt.message
        if not len(attempt.feasible()):
            return attempt.diagnosis.sentence()
        shape = Shape(attempt)
    if (slots := int(shape.slots().sum())) < workload.count:
        return f"its nodes have room for at most {slots:,} of the {workload.count:,} pods"
    if not (first.gang or first.claimed_volumes or first.device_claims):
        return _deal(shape, workload.count, prefix, decider, world.now, trial)
    others = (_pod(workload, n, prefix, world, trial) for n in range(1, workload.count))
    return _seat_each([first, *others], decider, world, trial)


def _pod(workload: Workload, index: int, prefix: str, world: World, trial: Trial) -> Pod:
    document, claims = workload.replica(index)
    for claim in claims:
        trial.set_object(DECIDING[claim["kind"]], world.parse(claim["kind"], encode(claim)))
    pod: Pod = world.parse("Pod", encode(document))
    return replace(pod, key=f"{prefix}{index}")


def _deal(
    shape: Shape, count: int, prefix: str, decider: Decider, now: float, trial: Trial
) -> _Seating:
    """One to each node in turn, the roomiest first. Scores would only guess at the member's."""
    seats: list[Seat] = []
    roominess, is_free = shape.slots(), is_order_free(shape.pod, shape.pod, decider, now)
    while True:
        with decider.attempting(replace(shape.pod, key=prefix), now) as attempt:
            if not isinstance(attempt, Attempt) or not len(rows := attempt.feasible()):
                return _short(len(seats), count, attempt)
        if is_free:
            chosen = rows[
                np.argsort(-roominess[rows], kind="stable")[: count - len(seats)]
            ].tolist()
        else:
            chosen = [int(rows[roominess[rows].argmax()])]
            roominess[chosen[0]] -= 1
        dealt = [
            Seat(replace(shape.pod, key=f"{prefix}{number}"), row)
            for number, row in enumerate(chosen, len(seats))
        ]
        seats += dealt
        if len(seats) == count:
            return seats
        for seat in dealt:
            trial.place(*seat)


def _seat_each(pods: list[Pod], decider: Decider, world: World, trial: Trial) -> _Seating:
    shapes, held = shapes_of(pods, decider, world.now)
    if held:
        return next(iter(held.values())).message
    gang, label = pods[0].gang.gang if pods[0].gang else None, required_topology(pods[0], world)
    party = Party(decider, world.now, gang, Wishes(required=label), pods, shapes, {})
    if label:
        for seat in (seats := arrange(party) or []):
            take_seat(party, seat, trial)
        return seats or f"no one {label} has room for all"
    seats, left = as_many_as_fit(party, trial)
    if not left:
        return seats
    with decider.attempting(left[0], world.now) as attempt:
        return _short(len(seats), len(pods), attempt)


def _short(seated: int, count: int, next_one: Attempt | Held) -> str:
    why = next_one.message if isinstance(next_one, Held) else next_one.diagnosis.sentence()
    return f"{seated:,} of the {count:,} pods fit; for the next, {why}"
