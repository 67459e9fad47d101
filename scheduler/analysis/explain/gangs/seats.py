"""The cluster as it would be with some of a gang's members placed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from scheduler.analysis.explain.case import Case
from scheduler.framework.gangs.deciding import Preempts, Seated, without_holds
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.seating import as_many_as_fit, take_seat
from scheduler.framework.gangs.shortage import roomiest
from scheduler.state.gangs import Domain
from scheduler.state.trial import Trial


class Partial(NamedTuple):
    seats: list[Seat]
    domain: Domain
    left_over: Case | None  # the member that is asked about, if it is like one that is left


def seats_of(decision: Seated | Preempts) -> list[Seat]:
    return decision.seats if isinstance(decision, Seated) else decision.clearance.seats


def gone_for(decision: Seated | Preempts) -> list[str]:
    if isinstance(decision, Seated):
        return []
    return [each.pod.key for each in decision.clearance.victims] + [p.key for p in decision.leaving]


@contextmanager
def started(decision: Seated | Preempts, but_for: str) -> Iterator[None]:
    party = decision.party
    with without_holds(party.members, party.decider), Trial(party.decider.cluster) as trial:
        for key in dict.fromkeys(gone_for(decision)):
            trial.remove(key)
        for seat in seats_of(decision):
            if seat.pod.key != but_for:
                take_seat(party, seat, trial)
        yield


@contextmanager
def partly_placed(case: Case, party: Party) -> Iterator[Partial]:
    """As the engine counts them for its condition."""
    world, domain = case.world, roomiest(party)
    with (
        without_holds(party.members, party.decider),
        party.confined_to(domain),
        Trial(world.cluster) as trial,
    ):
        seats, left = as_many_as_fit(party, trial)
        own = party.shape_of.get(case.pod.key)
        alike = [pod for pod in left if party.shape_of[pod.key] is own]
        pod = next(iter([p for p in alike if p.key == case.pod.key] or alike or left), None)
        left_over = None
        if pod is not None:
            left_over = replace(case, pod=pod, document=world.snapshot.get("Pod", pod.key) or {})
        yield Partial(seats, domain, left_over)
