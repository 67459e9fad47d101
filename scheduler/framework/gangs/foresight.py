"""Where and when a waiting party would first fit, as running pods end."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec.structs import replace as replace_in

from scheduler.framework.gangs.departures import Departures, freed_in_the_end
from scheduler.framework.gangs.domains import allowed
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.queueing import beyond_members, excesses_of
from scheduler.framework.gangs.seating import arrange
from scheduler.framework.gangs.shapes import Freed, Shape, shapes_of
from scheduler.framework.gangs.terms import Terms
from scheduler.framework.plugin import Reads
from scheduler.framework.queues.contracts import Sharing
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Requests
from scheduler.model.set_aside import Purpose, SetAside, by_node
from scheduler.state.arrays import Ints, Mask
from scheduler.state.trial import Trial

# The most departures in one trial, which keeps the engine from all else while it runs.
_DEPARTURES, _DEPARTURES_PER_MEMBER, _MAX_DEPARTURES = 512, 128, 50_000
_GROWTH = 3
_SORTED_PER_MOVE = 64  # departures, in the time that a trial takes to move one pod


def reserve(
    party: Party,
    terms: Terms | None,
    *,
    lends: bool,
    spend: Callable[[int], None] = lambda pods: None,
) -> SetAside | None:
    """None if no wait would make it fit. `spend` hears of the work, in pods moved."""
    cluster, first = party.decider.cluster, party.members[0]
    if (current := _afresh(party, [*party.members, *_stand_ins(party, terms)])) is None:
        return None
    if excesses_of(current):  # room on nodes is not what it lacks
        return None
    if not allowed(current, lambda name: cluster.requested.columns[name].astype(np.float64)):
        return None
    if not allowed(current, freed_in_the_end(cluster)):
        return None
    resources = {name for shape in current.counts for name in shape.room}
    found = _earliest(current, Departures(cluster, party.now, resources), spend)
    if found is None:
        return None
    seats, needed_at = found
    nodes = by_node((cluster.nodes.names[seat.row], seat.pod.requests) for seat in seats)
    return SetAside(
        Purpose.RESERVATION,
        party.gang or first.key,
        f"gang {party.gang}" if party.gang else f"pod {first.key}",
        min(pod.priority for pod in party.members),
        nodes,
        needed_at if lends and needed_at < math.inf else -math.inf,
        cluster.shares.queue_name_of(first),
    )


def _earliest(
    party: Party, departures: Departures, spend: Callable[[int], None]
) -> tuple[list[Seat], float] | None:
    total = len(departures)
    spend(total // _SORTED_PER_MOVE)
    is_summed = all(map(_only_amounts_matter, party.counts))
    if is_summed and _by_amounts(party, departures.freed_by(total)):
        count = _fewest(departures, lambda freed: _by_amounts(party, freed))
        found = _by_amounts(party, departures.freed_by(count)), np.arange(count)
    else:
        found = _by_trials(party, departures, spend)
    seats, gone = found
    in_the_way = gone[np.isin(departures.rows[gone], [seat.row for seat in seats])]
    return (seats, float(departures.ends[in_the_way].max(initial=party.now))) if seats else None


def _fewest(departures: Departures, suffices: Callable[[Freed], object]) -> int:
    counts = range(len(departures))
    return bisect_left(counts, True, key=lambda n: bool(suffices(departures.freed_by(n))))


def _only_amounts_matter(shape: Shape) -> bool:
    plugins = (each.plugin for each, _ in shape.filters if not isinstance(each.plugin, Sharing))
    return shape.is_by_amounts and all(
        each.reads is Reads.NODE or (each.reads is Reads.AMOUNTS and not each.has_users_rules)
        for each in plugins
    )


def _by_amounts(party: Party, freed: Freed) -> list[Seat]:
    """With no trial: the hardest shape first, on the roomiest rows. Empty if that fails."""
    inside = _roomiest_domain(party, freed)
    left = cache(lambda name: freed(name).copy())
    seats: list[Seat] = []
    for shape in sorted(party.counts, key=lambda each: each.slots(freed).sum()):
        slots = shape.slots(left) * inside
        if slots.sum() < party.counts[shape]:
            return []
        order = np.argsort(-slots, kind="stable")
        nth = np.arange(party.counts[shape])
        rows = order[np.searchsorted(np.cumsum(slots[order]), nth, side="right")]
        for name, amount in shape.pod.requests.charges:
            if any(name in each.room for each in party.counts):
                np.subtract.at(left(name), rows, amount)
        seats += map(Seat, shape.members, rows.tolist())
    return seats


def _roomiest_domain(party: Party, freed: Freed) -> Mask:
    nodes, domains = party.decider.cluster.nodes, allowed(party, freed)
    inside = np.full(nodes.capacity, bool(domains))
    for label, values in domains[-1] if domains else ():
        column = nodes.column(label)
        inside &= np.isin(column.codes, [column.code_of[value] for value in values])
    return inside


def _by_trials(
    party: Party, departures: Departures, spend: Callable[[int], None]
) -> tuple[list[Seat], Ints]:
    """From the fewest departures that the amounts call for. Also gives those that it took."""
    total, count = len(departures), _fewest(departures, lambda freed: allowed(party, freed))
    most = min(_DEPARTURES + _DEPARTURES_PER_MEMBER * len(party.members), _MAX_DEPARTURES)
    extra = 1 + len(party.members) // 4
    while True:
        freed = departures.freed_by(count)
        gone = np.flatnonzero(party.usable_rows(freed)[departures.rows[:count]])
        if len(gone) > most:  # those of the roomiest rows; only one more trial follows
            room = sum(each.slots(freed) for each in party.counts) * _roomiest_domain(party, freed)
            rows = departures.rows[gone]
            gone, extra = gone[np.lexsort((rows, -room[rows]))[:most]], total
        spend(len(gone) + len(party.members))
        seats = _without(party, [departures.key_at(at) for at in gone.tolist()])
        if seats or count == total:
            return seats or [], gone
        count, extra = min(total, count + extra), extra * _GROWTH


def _without(party: Party, keys: list[str]) -> list[Seat] | None:
    with Trial(party.decider.cluster) as trial:
        for key in keys:
            trial.remove(key)
        then = _afresh(party, party.members)
        return arrange(then) if then else None


def _afresh(party: Party, members: Sequence[Pod]) -> Party | None:
    shapes, held = shapes_of(members, party.decider, party.now)
    return None if held else replace(party, members=members, shape_of=shapes, to_come=())


def _stand_ins(party: Party, terms: Terms | None) -> list[Pod]:
    """For the rest of `minResources`, in pieces no larger than a member."""
    if terms is None or not terms.resources:
        return []
    rest = dict(beyond_members(terms, party))
    model = party.members[-1]
    pieces = (-(-left // (model.requests.amount(name) or left)) for name, left in rest.items())
    count = min(max(pieces, default=0), MAX_SIZE)
    amounts = tuple((name, -(-left // count)) for name, left in rest.items())
    requests = Requests(amounts, amounts, (*amounts, (PODS, 1)))
    plain = replace_in(
        model, requests=requests, claimed_volumes=(), device_claims=(), host_ports=()
    )
    return [replace_in(plain, key=f"{model.key} to come {n}") for n in range(count)]
