"""What the engine makes of a waiting member's gang."""

from msgspec.structs import replace

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.answers import Explanation, Preemption
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.gangs import sentences
from scheduler.analysis.explain.gangs.fixes import gang_fixes
from scheduler.analysis.explain.gangs.held import held_by_its_queue, no_evictions
from scheduler.analysis.explain.gangs.seats import gone_for, partly_placed, seats_of, started
from scheduler.analysis.explain.placement import placement, survey, why_none_fits
from scheduler.analysis.explain.preemption import evicting
from scheduler.analysis.gangs.muster import Muster, muster, why_unknown
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import describe_failure
from scheduler.framework.gangs.deciding import (
    Crowded,
    MemberHeld,
    Preempts,
    QueueHeld,
    Seated,
    without_holds,
)
from scheduler.framework.gangs.terms import Mistake
from scheduler.framework.plugin import PodError


def member_placement(case: Case) -> Explanation:
    """As `placement` is for a pod that goes alone."""
    world, pod = case.world, case.pod
    if why := why_unknown(world, pod):
        return _apart_from_its_gang(case, sentences.unknown(pod, why), is_known=False)
    gang = muster(world, pod)
    if gang is None:
        found = placement(case)
        return replace(found, verdict=[sentences.goes_singly(pod, world.cluster), *found.verdict])
    if isinstance(gang, Mistake):
        return _apart_from_its_gang(case, f"It waits for its gang: {gang.text}.", is_known=True)
    try:
        decision = gang.decide(case.decider, world.now)
        if isinstance(decision, MemberHeld):
            found = Explanation(
                "", "blocked", [f"It waits for its gang: {sentences.held(decision)}."]
            )
        elif isinstance(decision, QueueHeld):
            found = held_by_its_queue(case, gang, decision)
        elif isinstance(decision, Crowded):
            found = _crowded(case, gang, decision)
        else:
            return _starting(case, gang, decision)
    except PodError as error:
        return Explanation("", "blocked", [f"Its gang fails: {describe_failure(error)}."])
    if_bound = sentences.partly_bound(gang, case.decider, case.world.now)
    return replace(found, verdict=found.verdict + if_bound)


def _apart_from_its_gang(case: Case, sentence: str, *, is_known: bool) -> Explanation:
    """What else is in its way is worth saying. That it would fit is not."""
    alone = placement(Case(case.world, case.decider, case.pod, {}, case.only))
    if alone.state != "blocked":
        return Explanation("", "blocked" if is_known else "unknown", [sentence])
    verdict = [sentence, f"Apart from that: {' '.join(alone.verdict)}"]
    return replace(alone, verdict=verdict, preemption=None)


def _crowded(case: Case, gang: Muster, decision: Crowded) -> Explanation:
    opening, found = f"Its gang {gang.terms.gang} cannot start", Explanation("", "blocked", [])
    if decision.lacking:
        summary, rest = sentences.lacking(decision), [sentences.NO_PODS_YET]
    else:
        with partly_placed(case, decision.party) as partial:
            summary, rest = sentences.share(gang, partial), []
            if partial.left_over is not None:
                found = _rules(partial.left_over) or found
            if partial.left_over is not None and found.groups:
                lead = "With those placed, for" if partial.seats else "For"
                why = " ".join(why_none_fits(partial.left_over, found))
                rest = [f"{lead} {partial.left_over.pod.key}: {why}"]
    fixes, nodes = gang_fixes(case, gang, decision)
    headline = f"{opening}: {summary}" + f"; {nodes} would do" * bool(nodes) + "."
    return replace(
        found, verdict=[headline, *rest], fixes=fixes, preemption=no_evictions(decision.party)
    )


def _rules(case: Case) -> Explanation | None:
    with case.attempting() as attempt:
        if isinstance(attempt, Attempt) and case.asked_rows().any():
            return survey(case, attempt)
    return None


def _starting(case: Case, gang: Muster, decision: Seated | Preempts) -> Explanation:
    cluster, seats = case.world.cluster, seats_of(decision)
    own = next((cluster.nodes.names[s.row] for s in seats if s.pod.key == case.pod.key), None)
    headline = f"Its gang {gang.terms.gang} can start: {sentences.whole(gang, decision)}."
    with started(decision, but_for=case.pod.key):
        if own is None:
            found = placement(case)
            verdict = ["It is beyond the minimum, and goes singly after those.", *found.verdict]
        else:
            found = replace(_rules(case) or Explanation("", "fits", []), state="fits", node=own)
            verdict = [f"It would go to {own}."]
            if case.only not in (None, own) and found.fitting_count:
                verdict.append(f"With the others placed, it fits on {case.only} too.")
            elif case.only not in (None, own) and found.groups:
                verdict += why_none_fits(case, found)
                found = replace(found, state="blocked", node=None)
    found = replace(found, verdict=[headline, *verdict])
    if isinstance(decision, Seated) or found.state != "fits":
        return found
    return replace(found, state="preempts", preemption=_evictions(decision), ranking=[])


def _evictions(decision: Preempts) -> Preemption:
    victims = [each.pod.key for each in decision.clearance.victims]
    if not victims:
        leaving = gone_for(decision)
        return Preemption(
            True, f"The gang waits for {wording.some(leaving)} to leave.", None, leaving
        )
    party, pods = decision.party, [each.pod for each in decision.clearance.victims]
    with without_holds(party.members, party.decider):
        text = evicting("the gang", pods, decision.clearance.budgets_broken, party.rights)
    return Preemption(True, text, None, victims)
