"""Whether evictions would help, by the profile's own preemption."""

from collections.abc import Sequence

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.answers import Preemption
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.queues.reclaim import borrowers, grounds, why_no_victims
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import NoRoom
from scheduler.framework.post_filter import Plan
from scheduler.framework.queues.rights import Rights
from scheduler.model.amounts import counted
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.leaving import leaving_victims


def preemption(case: Case, attempt: Attempt) -> Preemption:
    """For a pod that fits on no node that is asked about."""
    pod, profile = case.pod, case.decider.profile
    if not profile.preempts:
        return Preemption(False, "Its profile does not preempt.")
    if not pod.may_preempt:
        verb = "preempt or reclaim" if attempt.rights and attempt.rights.claim else "preempt"
        return Preemption(False, f"It does not {verb}: its preemptionPolicy is Never.")
    resolvable = attempt.diagnosis.resolvable & case.asked_rows()
    if (row := attempt.row_being_cleared()) is not None and resolvable[row]:
        return _waiting(attempt)
    if not resolvable.any():
        return Preemption(False, "Preemption would not help: no eviction lifts these rules.")
    plan, instead = _plan(case, attempt)
    if plan is None:
        return Preemption(False, instead or _why_not(attempt, resolvable))
    return _planned(attempt, plan)


def by_choice(attempt: Attempt, plan: Plan | None) -> Preemption:
    """For a pod that has room, and evicts all the same or has done so."""
    return _planned(attempt, plan) if plan else _waiting(attempt)


def awaited(attempt: Attempt) -> list[Pod]:
    """The pods that are leaving its nominated node, and the victims under a cap that holds it."""
    cluster, full = attempt.cluster, {each.share for each in attempt.excesses()}
    pods = {pod.key: pod for pod in cluster.pods.on(attempt.nominated_row or 0) if pod.terminating}
    for pod in leaving_victims(cluster) if full else ():
        if cluster.shares.is_charged_to_any(pod, full):
            pods[pod.key] = pod
    return list(pods.values())


def _waiting(attempt: Attempt) -> Preemption:
    node, pods = attempt.cluster.nodes.names[attempt.nominated_row or 0], awaited(attempt)
    leaving = sorted(each.key for each in pods)
    verb = "reclaimed room" if borrowers(attempt.rights, pods) else "preempted"
    text = f"It has {verb} on {node}, and waits for {wording.some(leaving)} to leave."
    return Preemption(True, text, node, leaving)


def _planned(attempt: Attempt, plan: Plan) -> Preemption:
    # Room under a cap may be made on any node.
    who = f"to fit on {plan.node} it" if attempt.excesses() else f"on {plan.node} it"
    text = evicting(who, plan.victims, plan.budgets_broken, attempt.rights)
    return Preemption(True, text, plan.node, [each.key for each in plan.victims])


def evicting(who: str, victims: Sequence[Pod], budgets_broken: int, rights: Rights | None) -> str:
    text = f"would help: {who} would evict {wording.some(each.key for each in victims)}"
    if budgets_broken:
        text += f", {counted(budgets_broken, 'pod')} of them against a disruption budget"
    if rights and borrowers(rights, victims):
        return f"Reclaim {text}. {grounds(rights, victims)}"
    return f"Preemption {text}."


def _plan(case: Case, attempt: Attempt) -> tuple[Plan | None, str]:
    if case.only is not None:
        row, post_filters = (
            attempt.cluster.nodes.row_of[case.only],
            case.decider.profile.post_filters,
        )
        plans = (each.make_room_on(attempt, row, frozenset()) for each in post_filters)
        return next(filter(None, plans), None), ""
    outcome = case.decider.refuse(attempt)
    if isinstance(outcome, NoRoom) and outcome.releases:
        return None, "Before it preempts, it gives back the devices that tie it to some nodes."
    return outcome.plan if isinstance(outcome, NoRoom) else None, ""


def _why_not(attempt: Attempt, resolvable: Mask) -> str:
    if (rights := attempt.rights) and (rights.queue or not rights.are_just_priority()):
        return why_no_victims(rights, resolvable | bool(attempt.excesses()))
    rows = resolvable.nonzero()[0].tolist()
    pods, priority, limit = attempt.cluster.pods, attempt.pod.priority, attempt.evicts_below
    if any(each.priority < limit for row in rows for each in pods.on(row)):
        lower = "of lower priority" if limit == priority else "below its priority band"
        cause = f"it would not fit even with every pod {lower} gone"
    elif limit != priority:
        cause = f"no pod in its way is below its priority band, which starts at {limit}"
    else:
        cause = f"no pod in its way has a priority below its {priority}"
    return f"Preemption would not help: {cause}."
