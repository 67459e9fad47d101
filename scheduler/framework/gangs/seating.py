"""Finding a node for every member of a party, without evictions."""

from collections.abc import Iterable, Mapping, Sequence

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.domains import levels
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.search import search
from scheduler.model.pod import Pod
from scheduler.state.gangs import Domain
from scheduler.state.trial import Trial

_PLACEMENTS_PER_LEVEL = 4096  # beyond them only the roomiest domains are still tried
_ROOMIEST = 2
_SEARCH_STEPS = 1024  # in one domain, beside one for each member; twice that in all


def arrange(party: Party) -> list[Seat] | None:
    """In the order in which they are to be placed."""
    for domains in levels(party):
        for domain in _worth_trying(domains, len(party.members)):
            with party.confined_to(domain):
                if (seats := _arrange_within(party)) is not None:
                    return seats
    return None


def as_many_as_fit(party: Party, trial: Trial) -> tuple[list[Seat], list[Pod]]:
    """They stay in the trial. Also gives those that are left."""
    seats: list[Seat] = []
    left = party.hardest_first
    while True:  # one may need another's company
        tried, left, hopeless = left, [], set()
        for pod in tried:
            shape = party.shape_of[pod.key]
            if shape in hopeless or (row := best_row(party, pod)) is None:
                hopeless.add(shape)
                left.append(pod)
            else:
                take_seat(party, Seat(pod, row), trial)
                seats.append(Seat(pod, row))
        if not left or len(left) == len(tried) or party.is_order_free:
            return seats, left


def best_row(party: Party, pod: Pod) -> int | None:
    with party.decider.attempting(pod, party.now) as attempt:
        if not isinstance(attempt, Attempt):
            return None
        rows = party.decider.candidates(attempt, party.shunned.get(pod.key, ()))
        return attempt.best(rows) if len(rows) else None


def take_seat(party: Party, seat: Seat, trial: Trial) -> None:
    """With its volumes and devices, so that no other member counts on them."""
    if seat.pod.claimed_volumes or seat.pod.device_claims:
        for _, reservation in party.decider.reserve(seat.pod, seat.row):
            for edit in reservation.edits:
                trial.set_object(edit.kind, edit.after)
    trial.place(seat.pod, seat.row)


def fits_at(party: Party, seat: Seat) -> bool:
    if not party.decider.cluster.nodes.present[seat.row]:
        return False
    with party.decider.attempting(seat.pod, party.now) as attempt:
        return isinstance(attempt, Attempt) and attempt.filtering.fits(seat.row)


def as_before(party: Party, rows: Mapping[str, int]) -> list[Seat] | None:
    """On the rows for which they were nominated. A fresh search might miss that packing."""
    if any(pod.key not in rows for pod in party.members):
        return None
    seats: list[Seat] = []
    left: Sequence[Seat] = [Seat(pod, rows[pod.key]) for pod in party.hardest_first]
    with Trial(party.decider.cluster) as trial:
        for _ in range(2):  # one may need another's company
            tried, left = left, []
            for seat in tried:
                if fits_at(party, seat):
                    take_seat(party, seat, trial)
                    seats.append(seat)
                else:
                    left.append(seat)
    return None if left else seats


def _arrange_within(party: Party) -> list[Seat] | None:
    with Trial(party.decider.cluster) as trial:
        seats, left = as_many_as_fit(party, trial)
    if not left:
        return seats
    if party.is_order_free or not seats:
        return None
    half_the_rest = max(0, _SEARCH_STEPS - party.effort.steps // 2)
    return search(party, len(party.members) + half_the_rest, take_seat)


def _worth_trying(domains: list[Domain], size: int) -> Iterable[Domain]:
    tightest = max(_ROOMIEST, _PLACEMENTS_PER_LEVEL // (size + _SEARCH_STEPS // 8))
    return dict.fromkeys([*domains[:tightest], *domains[-_ROOMIEST:]])
