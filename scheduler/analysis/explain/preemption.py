"""Whether evictions would help, by the profile's own preemption."""

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.answers import Preemption
from scheduler.analysis.explain.case import Case
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import NoRoom
from scheduler.framework.post_filter import Plan
from scheduler.model.amounts import counted
from scheduler.state.cluster import Cluster


def preemption(case: Case, attempt: Attempt) -> Preemption:
    """For a pod that fits on no node that is asked about."""
    pod, profile = case.pod, case.decider.profile
    if not profile.preempts:
        return Preemption(False, "Its profile does not preempt.")
    if not pod.may_preempt:
        return Preemption(False, "It does not preempt: its preemptionPolicy is Never.")
    resolvable = attempt.diagnosis.resolvable & case.asked_rows()
    nominated = attempt.nominated_row
    if nominated is not None and resolvable[nominated] and attempt.awaits_victims():
        return _waiting(attempt.cluster, nominated)
    if not resolvable.any():
        return Preemption(False, "Preemption would not help: no eviction lifts these rules.")
    plan, instead = _plan(case, attempt)
    if plan is None:
        return Preemption(False, instead or _why_not(attempt, resolvable.nonzero()[0].tolist()))
    return _planned(plan)


def by_choice(attempt: Attempt, plan: Plan | None) -> Preemption:
    """For a pod that has room, and evicts all the same or has done so."""
    return _planned(plan) if plan else _waiting(attempt.cluster, attempt.nominated_row or 0)


def _waiting(cluster: Cluster, row: int) -> Preemption:
    node = cluster.nodes.names[row]
    leaving = sorted(each.key for each in cluster.pods.on(row) if each.terminating)
    text = f"It has preempted on {node}, and waits for {wording.some(leaving)} to leave."
    return Preemption(True, text, node, leaving)


def _planned(plan: Plan) -> Preemption:
    victims = [each.key for each in plan.victims]
    text = f"Preemption would help: on {plan.node} it would evict {wording.some(victims)}"
    if plan.budgets_broken:
        text += f", {counted(plan.budgets_broken, 'pod')} of them against a disruption budget"
    return Preemption(True, text + ".", plan.node, victims)


def _plan(case: Case, attempt: Attempt) -> tuple[Plan | None, str]:
    if case.only is not None:
        row, evicting = attempt.cluster.nodes.row_of[case.only], case.decider.profile.post_filters
        plans = (each.make_room_on(attempt, row, frozenset()) for each in evicting)
        return next(filter(None, plans), None), ""
    outcome = case.decider.refuse(attempt)
    if isinstance(outcome, NoRoom) and outcome.releases:
        return None, "Before it preempts, it gives back the devices that tie it to some nodes."
    return outcome.plan if isinstance(outcome, NoRoom) else None, ""


def _why_not(attempt: Attempt, rows: list[int]) -> str:
    pods, priority, limit = attempt.cluster.pods, attempt.pod.priority, attempt.evicts_below
    if any(each.priority < limit for row in rows for each in pods.on(row)):
        lower = "of lower priority" if limit == priority else "below its priority band"
        cause = f"it would not fit even with every pod {lower} gone"
    elif limit != priority:
        cause = f"no pod in its way is below its priority band, which starts at {limit}"
    else:
        cause = f"no pod in its way has a priority below its {priority}"
    return f"Preemption would not help: {cause}."
