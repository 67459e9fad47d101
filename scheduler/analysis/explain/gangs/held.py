"""A gang that its queue holds."""

from collections.abc import Iterator

from scheduler.analysis.explain.answers import Explanation, Fix, Preemption, Step
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.fixes.changes import changes_of
from scheduler.analysis.explain.fixes.proof import rehearsing
from scheduler.analysis.explain.gangs import sentences
from scheduler.analysis.explain.gangs.fixes import gang_fixes
from scheduler.analysis.explain.gangs.seats import partly_placed, seats_of
from scheduler.analysis.explain.obstacles.queues import raising
from scheduler.analysis.explain.queues.caps import held_by, on_ancestors
from scheduler.analysis.explain.queues.reclaim import why_no_reclaim
from scheduler.analysis.gangs.muster import Muster
from scheduler.framework.gangs.deciding import Crowded, Preempts, QueueHeld, Seated, without_holds
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.preempting import evicts_below
from scheduler.framework.gangs.queueing import excesses_of
from scheduler.framework.queues.caps import Excess


def caps_of(party: Party) -> list[Excess]:
    """None of them count while its members are in several queues."""
    if len(set(map(party.decider.cluster.shares.queue_name_of, party.members))) > 1:
        return []
    with without_holds(party.members, party.decider):
        return excesses_of(party)


def no_evictions(party: Party) -> Preemption:
    if evicts_below(party) is None:
        text = "The gang does not preempt: its profile or a member's policy forbids it."
        return Preemption(False, text)
    text = "Preemption would not help: no evictions were found that start the whole gang."
    with without_holds(party.members, party.decider):
        reclaim = why_no_reclaim(party.rights) if party.rights else ""
    return Preemption(False, f"{text} {reclaim}".rstrip())


def held_by_its_queue(case: Case, gang: Muster, decision: QueueHeld) -> Explanation:
    """What else is in its way is found by deciding again with the caps raised."""
    party = decision.party
    if not (caps := caps_of(party)):
        return Explanation("", "blocked", [f"Its {decision.message}."])
    verdict = [f"Its gang {gang.terms.gang} is {held_by(caps)}."]
    verdict += on_ancestors(party.rights.queue if party.rights else None, caps)
    outlook, remedies = no_evictions(party), [raising(each) for each in caps]
    steps, changes = [Step(each.text) for each in remedies], changes_of(case, remedies)
    with rehearsing(case, remedies):
        outcomes = list(_without_caps(case, gang))
    verdict += [f"Apart from that, {text}." for text, _ in outcomes]
    fixes = [Fix(fix.node, steps + fix.steps, changes + fix.changes) for _, fix in outcomes if fix]
    return Explanation("", "blocked", verdict, preemption=outlook, fixes=fixes)


def _without_caps(case: Case, gang: Muster) -> Iterator[tuple[str, Fix | None]]:
    """How it fares, and the rest of a fix. Any but new nodes might need less of the caps."""
    decision = gang.decide(case.decider, case.world.now)
    if isinstance(decision, Seated):
        seats = seats_of(decision)
        row = next((each for each in seats if each.pod.key == case.pod.key), seats[0]).row
        yield sentences.whole(gang, decision), Fix(case.world.cluster.nodes.names[row], [])
    elif isinstance(decision, Preempts):
        yield sentences.whole(gang, decision), None
    elif isinstance(decision, Crowded):
        with partly_placed(case, decision.party) as partial:
            text = (
                sentences.lacking(decision) if decision.lacking else sentences.share(gang, partial)
            )
        fixes, nodes = gang_fixes(case, gang, decision)
        yield text, fixes[-1] if nodes else None
