"""From a gang's waiting members to one decision for them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from scheduler.framework.decider import Decider, Held
from scheduler.framework.gangs.breaking import half_evicted
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.preempting import Clearance, evictable, evicts_below, preempt
from scheduler.framework.gangs.queueing import beyond_members, held_by_queue
from scheduler.framework.gangs.roll_call import choose, precedence
from scheduler.framework.gangs.seating import arrange, as_before, take_seat
from scheduler.framework.gangs.shapes import shapes_of
from scheduler.framework.gangs.terms import Need, Terms
from scheduler.framework.gangs.to_come import owed, room_to_come
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.leaving import leaving_victims
from scheduler.state.trial import Trial


@dataclass(frozen=True)
class Seated:
    party: Party
    seats: list[Seat]


@dataclass(frozen=True)
class Preempts:
    """It fits once the victims, and pods that are leaving already, are gone."""

    party: Party
    clearance: Clearance
    leaving: list[Pod]


@dataclass(frozen=True)
class Crowded:
    party: Party
    lacking: list[str] = field(default_factory=list)  # of `minResources`; the members do fit


@dataclass(frozen=True)
class MemberHeld:
    """Too few are left without those that no node can take yet."""

    held: Mapping[str, Held]


@dataclass(frozen=True)
class QueueHeld:
    """More nodes would not help."""

    party: Party
    message: str


GangDecision = Seated | Preempts | Crowded | MemberHeld | QueueHeld


def decide_gang(
    terms: Terms,
    need: Need,
    waiting: Sequence[Pod],
    decider: Decider,
    now: float,
    shunned: Mapping[str, Sequence[str]] | None = None,
) -> GangDecision:
    with without_holds(waiting, decider) as nominated:
        shapes, held = shapes_of(sorted(waiting, key=precedence), decider, now)
        able = sorted((pod for pod in waiting if pod.key in shapes), key=precedence)
        if len(members := choose(need, able)) < need.members:
            return MemberHeld(held)
        first = Party(
            decider, now, terms.gang, terms.wishes, members, shapes, shunned or {}, bool(held)
        )
        parties = list(_parties(first, need, able, nominated))
        if decider.heeds_queues and decider.cluster.shares.is_active:
            parties = [replace(each, to_come=beyond_members(terms, each)) for each in parties]
            reasons = [held_by_queue(each) for each in parties]
            if all(reasons):
                return QueueHeld(parties[0], reasons[0])
            parties = [each for each, why in zip(parties, reasons, strict=True) if not why]
        for party in parties:
            if seats := as_before(party, nominated) or arrange(party):
                lacking = _lacking(terms, party, Clearance(seats))
                return Crowded(party, lacking) if lacking else Seated(party, seats)
        for party in parties:
            if decision := _by_evicting(terms, party, nominated):
                return decision
        if parties[0].rights and (why := held_by_queue(parties[0], may_evict=False)):
            return QueueHeld(parties[0], why)
        return Crowded(parties[0] if parties[0].rights else first)


@contextmanager
def without_holds(members: Sequence[Pod], decider: Decider) -> Iterator[dict[str, int]]:
    """Gives the rows for which they were nominated."""
    holds = decider.cluster.holds.row_of
    nominated = {pod.key: holds[pod.key] for pod in members if pod.key in holds}
    with Trial(decider.cluster) as trial:
        for key in nominated:
            trial.release_hold(key)
        yield nominated


def _parties(
    first: Party, need: Need, able: list[Pod], nominated: Mapping[str, int]
) -> Iterator[Party]:
    """With more members than it needs: those nominated, the foremost, then the easiest."""
    choices = [list(first.members)]
    if len(able) > need.members:
        options = {shape: shape.slots().sum() for shape in set(first.shape_of.values())}
        choices.insert(0, choose(need, sorted(able, key=lambda pod: pod.key not in nominated)))
        choices.append(choose(need, sorted(able, key=lambda p: -options[first.shape_of[p.key]])))
    for keys, members in {frozenset(p.key for p in each): each for each in choices}.items():
        if len(keys) == need.members:
            yield replace(first, members=members)


def _by_evicting(terms: Terms, party: Party, nominated: Mapping[str, int]) -> GangDecision | None:
    if (limit := evicts_below(party)) is None:
        return None
    cluster = party.decider.cluster
    leaving = _leaving(party, limit)
    with Trial(cluster) as trial:
        for pod in leaving:
            trial.remove(pod.key)
        seats = None
        if leaving:  # the bounds must see their room
            shapes, _ = shapes_of(party.members, party.decider, party.now)
            if len(shapes) < len(party.members):
                return None
            party = party.with_shapes(shapes)
            seats = as_before(party, nominated) or arrange(party)
        clearance = Clearance(seats) if seats else preempt(party, limit)
        if clearance is None:
            return None
        if lacking := _lacking(terms, party, clearance):
            return Crowded(party, lacking)
    if nominated:
        rows = set(nominated.values())
        near = [pod for pod in leaving if cluster.pods.row_of[pod.key] in rows]
        clearance = _finishing(clearance, near, limit, cluster)
    if not leaving and not clearance.victims:
        return Seated(party, clearance.seats)
    return Preempts(party, clearance, leaving)


def _finishing(clearance: Clearance, near: list[Pod], limit: int, cluster: Cluster) -> Clearance:
    """With the rest of any gang that its earlier plan has broken."""
    doomed = {each.pod.key: each.pod for each in clearance.victims}
    broken = half_evicted([*near, *doomed.values()], limit, cluster)
    rest = [pod for each in broken.values() for pod in each.staying if pod.key not in doomed]
    victims = [*clearance.victims, *(Seat(pod, cluster.pods.row_of[pod.key]) for pod in rest)]
    return replace(clearance, victims=victims, broken=clearance.broken | frozenset(broken))


def _leaving(party: Party, limit: int) -> list[Pod]:
    """Anyone's victims. What others are to get of their room is held by nominations."""
    return [pod for pod in leaving_victims(party.decider.cluster) if pod.priority < limit]


def _lacking(terms: Terms, party: Party, clearance: Clearance) -> list[str]:
    """Pods yet to come may preempt when they do, so evictable room counts for them."""
    if not terms.resources:
        return []
    cluster, limit = party.decider.cluster, evicts_below(party)
    with Trial(cluster) as trial:
        for victim in clearance.victims:
            trial.remove(victim.pod.key)
        for seat in clearance.seats:
            take_seat(party, seat, trial)
        if not owed(terms, cluster):
            return []
        freed = None if limit is None else evictable(party, limit)
        return room_to_come(terms, party.members[-1], party.decider, party.now, freed)[1]
