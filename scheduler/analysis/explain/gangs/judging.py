"""Which of the answers a pod gets: alone or with its gang, and beside what set-aside room."""

from dataclasses import replace as replace_in

from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.gangs.causes import causes_of_members
from scheduler.analysis.explain.gangs.member import member_placement
from scheduler.analysis.explain.gangs.reservations import RECONSTRUCTED, on_kept_room
from scheduler.analysis.explain.obstacles.gangs import KEPT
from scheduler.analysis.explain.placement import placement
from scheduler.analysis.gangs.kept_room import KeptRoom
from scheduler.analysis.gangs.muster import goes_with_its_gang


def judge(case: Case, kept: KeptRoom) -> Explanation:
    world, pod = case.world, case.pod
    is_waiting_member = pod.gang is not None and pod.key not in world.cluster.pods.by_key
    with kept.in_force(pod):
        is_together = is_waiting_member and goes_with_its_gang(world, pod)
        found = member_placement(case) if is_together else placement(case)
    if is_waiting_member and not is_together:
        return replace(found, verdict=[*found.verdict, _judged_alone(case)])
    more = list(on_kept_room(case, kept)) if found.state == "blocked" else []
    if more or any(rule.name == KEPT for group in found.groups for rule in group.rules):
        return replace(found, verdict=found.verdict + more, caveats=[RECONSTRUCTED])
    return found


def _judged_alone(case: Case) -> str:
    world, pod = case.world, case.pod
    assert pod.gang is not None
    opening, decider = f"It is in gang {pod.gang.gang}", world.decider_for(pod)
    if not decider.heeds_gangs:
        return f"{opening}, which counts for nothing, since its profile lacks the plugin Gangs."
    text = f"{opening}, but is judged alone, since its scheduler is not known to be Berth."
    cause = causes_of_members(replace_in(case, decider=decider, only=None)).get(pod.key)
    return f'{text} Berth would say: "{cause}".' if cause else text
