"""Preemption as a cost in scoring: nodes that need evictions against those that have room."""

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import Plan, PostFilter
from scheduler.framework.steering import Pricing
from scheduler.state.arrays import Ints
from scheduler.state.trial import Trial


def outbid(
    attempt: Attempt, feasible: Ints, evicting: PostFilter, pricing: Pricing, weight: int
) -> Plan | None:
    """The plan whose node, less the price of its victims, beats every node with room."""
    plans = _rivals(attempt, evicting, pricing)
    prices = {row: weight * pricing.price(plans[row].victims, attempt.cluster) for row in plans}
    row = _winner(attempt, feasible, plans, prices) if plans else None
    if row is not None and len(plans) > 1:
        # It may owe its score to the others' victims, in its zone for instance, and those stay.
        row = _winner(attempt, feasible, {row: plans[row]}, prices)
    return None if row is None else plans[row]


def _winner(
    attempt: Attempt, feasible: Ints, plans: dict[int, Plan], prices: dict[int, int]
) -> int | None:
    """With the victims of all these plans gone. None if a node with room does as well."""
    rows = np.union1d(feasible, list(plans))
    with Trial(attempt.cluster) as trial:
        for plan in plans.values():
            for victim in plan.victims:
                trial.remove(victim.key)
        totals = attempt.total_scores(rows)
    if totals is None:
        return None
    best, to_beat = None, int(totals[np.searchsorted(rows, feasible)].max())
    for row in sorted(plans, key=lambda row: plans[row].cost()):
        points = int(totals[np.searchsorted(rows, row)]) - prices[row]
        if points > to_beat:
            best, to_beat = row, points
    return best


def _rivals(attempt: Attempt, evicting: PostFilter, pricing: Pricing) -> dict[int, Plan]:
    """Plans on the full nodes that score best as they are. None costs a gang or its leader."""
    cluster, holds = attempt.cluster, attempt.cluster.holds
    full = evicting.rows_with_victims(attempt) & ~attempt.filtering.feasible()
    # A lower nominee would lose its room and evict again. The filters allow for the other holds.
    lower = [key for key, pod in holds.by_key.items() if pod.priority < attempt.pod.priority]
    full[[holds.row_of[key] for key in lower]] = False
    rows = np.flatnonzero(full)
    if len(rows) > pricing.rivals:
        totals = attempt.total_scores(rows)
        scores = np.zeros_like(rows) if totals is None else totals
        rows = rows[np.lexsort((attempt.tie_breakers(rows), -scores))[: pricing.rivals]]
    found = {row: evicting.make_room_on(attempt, row, frozenset()) for row in rows.tolist()}
    return {
        row: plan
        for row, plan in found.items()
        if plan
        and not plan.jobs
        and not any(pricing.spares(victim, cluster) for victim in plan.victims)
    }
