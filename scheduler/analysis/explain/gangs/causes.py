"""A gang's state in a few words, for all of its waiting members at once."""

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.gangs import sentences
from scheduler.analysis.explain.gangs.held import caps_of
from scheduler.analysis.explain.gangs.seats import partly_placed, seats_of
from scheduler.analysis.explain.grouping import group
from scheduler.analysis.explain.obstacles import find_obstacles
from scheduler.analysis.explain.queues.caps import held_by
from scheduler.analysis.gangs.muster import Muster, muster, why_unknown
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import describe_failure
from scheduler.framework.gangs.deciding import Crowded, MemberHeld, QueueHeld
from scheduler.framework.gangs.terms import Mistake
from scheduler.framework.plugin import PodError


def causes_of_members(case: Case) -> dict[str, str]:
    """By pod key. Nothing if the pod goes singly."""
    world, pod = case.world, case.pod
    if why := why_unknown(world, pod):
        return {pod.key: f"its PodGroup is not known ({why})"}
    if (gang := muster(world, pod)) is None:
        return {}
    if isinstance(gang, Mistake):
        roster = world.cluster.gangs.by_key[pod.gang.gang] if pod.gang else None
        return dict.fromkeys([pod.key, *(roster.waiting.by_key if roster else ())], gang.text)
    try:
        cause, going = _decided(case, gang)
    except PodError as error:
        cause, going = describe_failure(error), None
    name = f"gang {gang.terms.gang}"
    own, spare = f"{name}: {cause}", f"{name}: beyond its minimum, so it goes after the others"
    return {each.key: own if going is None or each.key in going else spare for each in gang.waiting}


def _decided(case: Case, gang: Muster) -> tuple[str, set[str] | None]:
    """Also the members that go, if the gang can start."""
    decision = gang.decide(case.decider, case.world.now)
    if isinstance(decision, MemberHeld):
        return sentences.held(decision), None
    if isinstance(decision, QueueHeld):
        caps = caps_of(decision.party)
        return held_by(caps) if caps else "its members are in several queues", None
    if not isinstance(decision, Crowded):
        return sentences.whole(gang, decision), {seat.pod.key for seat in seats_of(decision)}
    if decision.lacking:
        return sentences.lacking(decision), None
    with partly_placed(case, decision.party) as partial:
        rules = _nearest_rules(partial.left_over) if partial.left_over else []
        return "; ".join([sentences.share(gang, partial), *rules]), None


def _nearest_rules(case: Case) -> list[str]:
    with case.attempting() as attempt:
        obstacles = find_obstacles(case, attempt) if isinstance(attempt, Attempt) else []
        nearest = group(obstacles, case.world.cluster.nodes.names, limit=1)
        return [each.name for alike in nearest for each in alike.obstacles]
