"""Preemption as a cost in scoring: nodes that need evictions against those that have room."""

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import Plan, PostFilter
from scheduler.framework.steering import Pricing
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.state.arrays import Ints
from scheduler.state.trial import Trial


def outbid(
    attempt: Attempt, feasible: Ints, evicting: PostFilter, pricing: Pricing, weight: int
) -> Plan | None:
    """The plan whose node, less the price of its victims, beats every node with room."""
    plans = _rivals(attempt, evicting, pricing.rivals)
    if not plans:
        return None
    rows = np.union1d(feasible, list(plans))
    with Trial(attempt.cluster) as trial:
        for plan in plans.values():
            for victim in plan.victims:
                trial.remove(victim.key)
        totals = attempt.total_scores(rows)
    if totals is None:
        return None
    best, to_beat = None, int(totals[np.searchsorted(rows, feasible)].max())
    for row, plan in sorted(plans.items(), key=lambda each: each[1].cost()):
        points = int(totals[np.searchsorted(rows, row)]) - weight * pricing.price(plan.victims)
        if points > to_beat:
            best, to_beat = plan, points
    return best


def _rivals(attempt: Attempt, evicting: PostFilter, count: int) -> dict[int, Plan]:
    """Plans on the full nodes that score best as they are."""
    rows = np.flatnonzero(evicting.rows_with_victims(attempt) & ~attempt.filtering.feasible())
    if len(rows) > count:
        totals = attempt.total_scores(rows)
        scores = np.zeros_like(rows) if totals is None else totals
        rows = rows[np.lexsort((attempt.tie_breakers(rows), -scores))[:count]]
    # A budget's status lags behind evictions, so only sparing all its pods is sure to keep it.
    budgets = attempt.cluster.objects(DISRUPTION_BUDGET)
    found = {row: evicting.make_room_on(attempt, row, frozenset()) for row in rows.tolist()}
    return {
        row: plan
        for row, plan in found.items()
        if plan and not any(budgets.selecting(victim) for victim in plan.victims)
    }
