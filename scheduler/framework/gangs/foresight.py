"""Where and when a waiting party would first fit, as running pods end."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec.structs import replace as replace_in

from scheduler.framework.gangs.domains import allowed
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.seating import arrange
from scheduler.framework.gangs.shapes import Freed, shapes_of
from scheduler.framework.gangs.terms import Terms
from scheduler.framework.gangs.to_come import owed
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Requests
from scheduler.model.set_aside import Purpose, SetAside, by_node
from scheduler.state.trial import Trial

HORIZON = 24 * 3600.0  # an end that is further off counts as unknown
MAX_DEPARTURES = 50_000  # in one trial
_GROWTH = 2

# Their pods are replaced for as long as the owner exists, so nothing is gained by waiting.
_LASTING = ("DaemonSet", "ReplicaSet", "ReplicationController", "StatefulSet", "Node")


class _Departures:
    """The pods that end, the soonest first. Of unknown ends, emptier nodes' come first."""

    def __init__(self, party: Party) -> None:
        cluster, now = party.decider.cluster, party.now
        is_open = np.any([shape.open_rows for shape in party.counts], axis=0)
        found = []
        for row in np.flatnonzero(is_open).tolist():
            ends = [(_end(pod, now), pod) for pod in cluster.pods.on(row) if _ends(pod, party)]
            unknown = sum(end == math.inf for end, _ in ends)
            found += [(end, unknown, row, pod.start_time, pod.key, pod) for end, pod in ends]
        found.sort(key=lambda each: each[:5])
        self.ends = [each[0] for each in found]
        self.rows = np.array([each[2] for each in found], np.int64)
        self.pods = [each[5] for each in found]
        self._capacity = cluster.nodes.capacity
        self._amounts = cache(
            lambda name: np.array([pod.requests.amount(name) for pod in self.pods], np.float64)
        )

    def freed_by(self, count: int) -> Freed:
        return lambda name: np.bincount(
            self.rows[:count], self._amounts(name)[:count], self._capacity
        ).astype(np.float64)


def reserve(party: Party, terms: Terms | None, *, lends: bool) -> SetAside | None:
    """None if no wait would make it fit."""
    cluster, first = party.decider.cluster, party.members[0]
    if (current := _afresh(party, [*party.members, *_stand_ins(party, terms)])) is None:
        return None
    if not allowed(current, lambda name: cluster.requested.columns[name].astype(np.float64)):
        return None
    found = _earliest(current, _Departures(current))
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
    )


def _earliest(party: Party, departures: _Departures) -> tuple[list[Seat], float] | None:
    cluster, total = party.decider.cluster, len(departures.pods)
    count = bisect_left(
        range(total + 1), True, key=lambda n: bool(allowed(party, departures.freed_by(n)))
    )
    extra = 1
    while count <= total:
        usable = party.usable_rows(departures.freed_by(count))
        gone = np.flatnonzero(usable[departures.rows[:count]]).tolist()
        if len(gone) > MAX_DEPARTURES:
            return None
        with Trial(cluster) as trial:
            for at in gone:
                trial.remove(departures.pods[at].key)
            then = _afresh(party, party.members)
            seats = arrange(then) if then else None
        if seats is not None:
            used = {seat.row for seat in seats}
            ends = (departures.ends[at] for at in gone if departures.rows[at] in used)
            return seats, max(ends, default=party.now)
        if count == total:
            break
        count, extra = min(total, count + extra), extra * _GROWTH + total // 64
    return None


def _afresh(party: Party, members: Sequence[Pod]) -> Party | None:
    shapes, held = shapes_of(members, party.decider, party.now)
    return None if held else replace(party, members=members, shape_of=shapes)


def _ends(pod: Pod, party: Party) -> bool:
    if pod.gang and pod.gang.gang == party.gang and not pod.terminating:
        return False
    is_lasting = pod.owner is not None and pod.owner.kind in _LASTING
    return pod.terminating or pod.duration < math.inf or not is_lasting


def _end(pod: Pod, now: float) -> float:
    end = now if pod.terminating else min(pod.start_time, now) + pod.duration
    return end if end <= now + HORIZON else math.inf


def _stand_ins(party: Party, terms: Terms | None) -> list[Pod]:
    """For the rest of `minResources`, in pieces no larger than a member."""
    if terms is None or not terms.resources:
        return []
    rest = {
        name: left
        for name, amount in owed(terms, party.decider.cluster)
        if (left := amount - sum(pod.requests.amount(name) for pod in party.members)) > 0
    }
    model = party.members[-1]
    pieces = (-(-left // (model.requests.amount(name) or left)) for name, left in rest.items())
    count = min(max(pieces, default=0), MAX_SIZE)
    amounts = tuple((name, -(-left // count)) for name, left in rest.items())
    requests = Requests(amounts, amounts, (*amounts, (PODS, 1)))
    plain = replace_in(
        model, requests=requests, claimed_volumes=(), device_claims=(), host_ports=()
    )
    return [replace_in(plain, key=f"{model.key} to come {n}") for n in range(count)]
