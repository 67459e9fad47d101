"""What the engine makes of one pod: where it fits, or all that is in its way."""

from dataclasses import replace as replace_in

from msgspec.structs import replace

from scheduler.analysis.explain import grouping, wording
from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.fixes import find_fixes
from scheduler.analysis.explain.locality import with_locality
from scheduler.analysis.explain.obstacles import find_obstacles
from scheduler.analysis.explain.preemption import by_choice, preemption
from scheduler.analysis.explain.queues.caps import held_by, on_ancestors
from scheduler.analysis.explain.queues.mistakes import on_mistake
from scheduler.analysis.explain.queues.reclaim import by_evicting
from scheduler.analysis.explain.ranking import rank
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Held, describe_failure
from scheduler.framework.pacing import Paused
from scheduler.framework.plugin import PodError
from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE, Sharing
from scheduler.model.amounts import counted
from scheduler.plugins.load_aware import WAITING_FOR_LOAD, LoadAware
from scheduler.plugins.volumes import VolumeZone


def placement(case: Case) -> Explanation:
    """Its subject, and what is known of the pod's scheduler, are left to the caller.

    A filter that holds the pod is set aside, so that one answer has every cause.
    """
    holds: dict[str, None] = {}
    while isinstance(found := _try(case), Held):
        is_echo = holds and found.runner and isinstance(found.runner.plugin, VolumeZone)
        if found.hold.reason == WAITING_FOR_QUEUE:
            holds[on_mistake(case.world, case.pod, found.hold.text)] = None
        elif not is_echo:  # of what VolumeBinding has said more plainly
            holds[f"No node can take it: {found.hold.text.rstrip('.')}."] = None
        if found.runner is None:
            return Explanation("", "blocked", list(holds))
        profile, holding = case.decider.profile, found.runner.plugin
        rest = replace_in(profile, filters=tuple(p for p in profile.filters if p is not holding))
        case = replace_in(case, decider=case.world.decider_of(rest))
    if holds:
        verdict = [*holds, f"Apart from that: {' '.join(found.verdict)}"]
        return replace(
            found, state="blocked", verdict=verdict, node=None, preemption=None, ranking=[]
        )
    needs_fixes = found.preemption is not None and not found.fitting_count and case.document
    return replace(found, fixes=find_fixes(case)) if needs_fixes else found


def _try(case: Case) -> Explanation | Held:
    try:
        with case.attempting() as attempt:
            if isinstance(attempt, Paused) and attempt.hold.reason == WAITING_FOR_LOAD:
                return _waiting_for_load(case, attempt)
            if isinstance(attempt, Held):
                return attempt
            return with_locality(case, attempt, _examine(case, attempt))
    except PodError as error:
        return Explanation("", "blocked", [f"{describe_failure(error)}."])


def _waiting_for_load(case: Case, pause: Paused) -> Explanation:
    """With no preemption and no fixes, since it needs neither."""
    plugin = pause.runner and pause.runner.plugin
    assert isinstance(plugin, LoadAware)
    found = survey(case, pause.refusal.attempt)
    left = min(plugin.max_wait, case.pod.created + plugin.max_wait - case.world.now)
    roomy = counted(int(pause.unpaced.filtering.feasible().sum()), "node")
    verdict = [
        f"It is {pause.hold.text} ({WAITING_FOR_LOAD}).",
        *why_none_fits(case, found),
        f"It has room on {roomy}, and stops waiting in {wording.span(left)} at most. "
        "It evicts nobody, and no autoscaler adds a node for it.",
    ]
    return replace(found, verdict=verdict)


def survey(case: Case, attempt: Attempt) -> Explanation:
    """The nodes by the rules that they fail, with no verdict yet."""
    names, asked, feasible = attempt.cluster.nodes.names, case.asked_rows(), attempt.feasible()
    groups = grouping.group(find_obstacles(case, attempt), names)
    return Explanation(
        "",
        "blocked",
        [],
        node_count=int(asked.sum()),
        fitting_count=int(asked[feasible].sum()),
        groups=[grouping.describe(each, names) for each in groups],
        survivors=grouping.survivors(attempt, asked),
    )


def _examine(case: Case, attempt: Attempt) -> Explanation:
    if not case.asked_rows().any():
        return Explanation("", "blocked", ["The cluster has no nodes."])
    names, feasible = attempt.cluster.nodes.names, attempt.feasible()
    found = survey(case, attempt)
    if not found.fitting_count:
        outlook = preemption(case, attempt)
        if len(feasible) and outlook.helps:
            outlook = replace(outlook, text=f"{outlook.text} It will not, while other nodes fit.")
        verdict = _why_held(case, attempt, found) or why_none_fits(case, found)
        if len(feasible):
            verdict.append(f"It fits on {counted(len(feasible), 'other node')}.")
        state = "preempts" if outlook.helps and not len(feasible) else found.state
        if state == "preempts":
            victims = [attempt.cluster.pods.by_key[key] for key in outlook.victims]
            verdict.append(f"It will fit on {outlook.node} {by_evicting(attempt.rights, victims)}.")
        return replace(found, state=state, verdict=verdict, preemption=outlook, node=outlook.node)
    scored = attempt.feasible(case.decider.profile.percentage_of_nodes_to_score)
    ranking = rank(attempt, scored, case.only)
    candidates = case.decider.candidates(attempt)
    node = names[attempt.best(candidates)]
    choice = f"{node} ranks first" if node == ranking[0].node else f"{node} is drawn from the best"
    if attempt.fits_where_nominated():
        choice = f"it is nominated to {node}"
    text = f"It fits on {found.fitting_count:,} of {counted(found.node_count, 'node')}; {choice}."
    if case.only is None and (rather := case.decider.rather_evict(attempt, candidates)):
        outlook = by_choice(attempt, rather.plan)
        verdict = [text, f"It will preempt on {outlook.node} instead, which scores higher."]
        found = replace(found, state="preempts", preemption=outlook, node=outlook.node)
        return replace(found, verdict=verdict, ranking=ranking)
    if case.only is not None:
        place = next((each.rank for each in ranking if each.node == case.only), None)
        standing = f"ranks {place} of {len(scored):,}" if place else "is not among those scored"
        text = f"It fits on {case.only}, which {standing}"
        text += "." if node == case.only else f"; {choice}."
    return replace(found, state="fits", verdict=[text], node=node, ranking=ranking)


def _why_held(case: Case, attempt: Attempt, found: Explanation) -> list[str]:
    """The caps, and then the nodes by their other rules. Nothing if no cap is in its way."""
    if attempt.rights is None or not (caps := attempt.excesses()):
        return []
    verdict = [f"It is {held_by(caps)}.", *on_ancestors(attempt.rights.queue, caps)]
    nearest = found.groups[0]
    sharing = [each.name for each in case.decider.profile.filters if isinstance(each, Sharing)]
    if rules := [rule for rule in nearest.rules if rule.plugin not in sharing]:
        rest = why_none_fits(case, replace(found, groups=[replace(nearest, rules=rules)]))
        return [*verdict, f"Apart from that: {' '.join(rest)}"]
    where = case.only or f"{nearest.node_count:,} of {counted(found.node_count, 'node')}"
    return [*verdict, f"Apart from that, it fits on {where}, so more nodes would not help."]


def why_none_fits(case: Case, found: Explanation) -> list[str]:
    nearest = found.groups[0]
    causes = "; and ".join(f"{rule.name} ({rule.detail})" for rule in nearest.rules)
    if case.only is not None:
        return [f"It does not fit on {case.only}: {causes}."]
    if nearest.node_count == found.node_count:
        return [f"No node fits: {causes}."]
    if nearest.node_count == 1:
        return [f"No node fits. The nearest, {nearest.nodes[0]}, fails on: {causes}."]
    return [f"No node fits. The nearest {nearest.node_count:,} fail on: {causes}."]
