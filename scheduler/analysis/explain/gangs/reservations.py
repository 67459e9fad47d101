"""What set-aside room means for the job that holds it, and for one that it keeps out."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.gangs.seats import seats_of
from scheduler.analysis.gangs.kept_room import KeptRoom
from scheduler.analysis.gangs.muster import Muster, goes_with_its_gang, muster
from scheduler.analysis.placing import choose
from scheduler.framework.gangs.deciding import Seated
from scheduler.framework.plugin import PodError
from scheduler.model.amounts import noun, rounded
from scheduler.model.pod import DURATION
from scheduler.model.requests import PODS
from scheduler.model.set_aside import Purpose, SetAside

RECONSTRUCTED = (
    "Set-aside room exists only in Berth's memory. What is said of it is reconstructed from the "
    "cluster, and may differ."
)
_FOR = {
    Purpose.RESERVATION: "reserved for {}",
    Purpose.MISSING: "kept for the missing members of {}",
    Purpose.TO_COME: "kept for the rest of the minResources of {}",
}


def on_kept_room(case: Case, kept: KeptRoom) -> Iterator[str]:
    """For a pod that is blocked while that room is kept. It must not be in force now."""
    pod, now, others = case.pod, case.world.now, []
    for aside in kept.of(pod):
        if aside.holder not in (pod.key, pod.gang and pod.gang.gang):
            others.append(aside)
        elif aside.purpose is Purpose.RESERVATION:
            start = _start(kept, now)
            yield f"Room is reserved for it as pods end: {_room(aside)}. It {start}."
        else:
            yield f"Room is {_FOR[aside.purpose].format('its gang')}: {_room(aside)}."
    if not others or not (nodes := _nodes_taken(case)):
        return
    with kept.in_force(pod):
        if _nodes_taken(case):  # something else blocks it
            return
    in_the_way = [e for e in others if e.priority >= pod.priority and nodes & dict(e.nodes).keys()]
    reservation = next((each for each in in_the_way if each.purpose is Purpose.RESERVATION), None)
    whose = wording.some(_FOR[each.purpose].format(each.label) for each in in_the_way or others)
    yield f"The room that it needs is free, but {whose}. No autoscaler will help, as it sees room."
    if reservation is not None:
        yield f"That {reservation.label.partition(' ')[0]} {_start(kept, now)}."
        yield from _backfill(case, kept, reservation)


def _backfill(case: Case, kept: KeptRoom, reservation: SetAside) -> Iterator[str]:
    if (left := reservation.needed_at - case.world.now) < 1:
        return
    with kept.in_force(case.pod):
        would_fit = bool(_nodes_taken(case, float(math.floor(left))))
    if would_fit:
        yield (
            f"It could use that room meanwhile if it declared a duration of at most "
            f"{math.floor(left)}s, by activeDeadlineSeconds or {DURATION}."
        )


def _start(kept: KeptRoom, now: float) -> str:
    if kept.expected_at == math.inf:
        return "has no expected start, since pods in its way declare no end within a day"
    return f"is expected to start in {wording.span(kept.expected_at - now)}"


def _room(aside: SetAside) -> str:
    total: Counter[str] = Counter()
    for _, amounts in aside.nodes:
        total.update({name: amount for name, amount in amounts if name != PODS})
    what = wording.some(f"{rounded(name, total[name])} {noun(name)}" for name in sorted(total))
    return f"{what or 'pod slots'} on {wording.some(node for node, _ in aside.nodes) or 'no node'}"


def _nodes_taken(case: Case, duration: float = math.inf) -> set[str]:
    """By the pod or its whole gang, with no eviction, were they to end within this time."""
    world, pod, names = case.world, case.pod, case.world.cluster.nodes.names
    gang = muster(world, pod) if goes_with_its_gang(world, pod) else None
    if gang is None:
        brief = replace(pod, duration=min(pod.duration, duration))
        row = choose(brief, case.decider, world.now, case.only)
        return set() if row is None else {names[row]}
    if not isinstance(gang, Muster):
        return set()
    waiting = [replace(each, duration=min(each.duration, duration)) for each in gang.waiting]
    try:
        decision = gang._replace(waiting=waiting).decide(case.decider, world.now)
    except PodError:
        return set()
    return {names[s.row] for s in seats_of(decision)} if isinstance(decision, Seated) else set()
