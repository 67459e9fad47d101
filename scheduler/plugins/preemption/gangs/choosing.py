"""The cheapest plans where gangs run, by their true cost."""

from bisect import insort
from collections.abc import Iterable
from heapq import merge
from math import inf

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import half_evicted, meets_gangs, with_all_of
from scheduler.framework.post_filter import WORST, Cost, Plan, importance
from scheduler.plugins.preemption.bounds import cheapest_first, shortfalls_of
from scheduler.plugins.preemption.floors import lowest_first
from scheduler.plugins.preemption.gangs.bounds import Board
from scheduler.plugins.preemption.gangs.victims import find_among_gangs, is_fellow
from scheduler.plugins.preemption.lineup import Lineup
from scheduler.state.arrays import Mask

# Once there are plans enough. A bound is too low where gangs share a budget, or spares differ.
MAX_FURTHER_TRIALS = 32


def cheapest_among_gangs(attempt: Attempt, rows: Mask, count: int) -> list[Plan]:
    board, cluster = Board(attempt), attempt.cluster
    lineup = cluster.pods.tally(Lineup)
    best: list[tuple[Cost, Plan]] = []
    tried: set[int] = set()

    def last_place() -> Cost:
        return best[count - 1][0] if len(best) >= count else WORST

    def try_out(ranked: Iterable[tuple[Cost, int]], fields: int) -> None:
        trials_left = MAX_FURTHER_TRIALS
        for bound, row in ranked:
            if bound[:fields] >= last_place()[:fields] or not trials_left:
                return
            if row not in tried:
                tried.add(row)
                trials_left -= len(best) >= count and bound.victims > -inf
                if plan := find_among_gangs(attempt, board.stakes, row):
                    insort(best, (plan.cost(), plan), key=lambda pair: pair[0])
                if last_place() <= bound:  # spares sorting the other rows
                    return

    plain, contested = rows & ~board.contested, rows & board.contested
    ranked = [
        cheapest_first(attempt, lineup, plain) if plain.any() else (),
        board.cheapest_first(contested) if contested.any() else (),
    ]
    try_out(merge(*ranked, key=lambda pair: pair[0]), len(WORST))
    if board.stakes.swappable.any():
        shortfalls, possible, uncertain = shortfalls_of(attempt)
        needs = [(a, lineup.frees(of, cluster)) for a, of in shortfalls if (a[rows] > 0).any()]
        is_open = board.with_better_spares(needs) | uncertain & board.stakes.swappable.any(axis=0)
        if (is_open := is_open & rows & possible).any():
            to_beat = last_place()
            try_out(lowest_first(attempt, shortfalls, is_open, to_beat, board.barred(to_beat)), 4)
    return [plan for _, plan in best[:count]]


def finishing(attempt: Attempt, plan: Plan | None = None) -> Plan | None:
    """For a nominee: a restart or a refusal may have left part of a gang that it was breaking.

    Without a plan, its victims are those that are leaving its node. None if no part is left.
    """
    cluster, limit, row = attempt.cluster, attempt.reach, attempt.nominated_row
    if row is None or not meets_gangs(attempt):
        return None
    leaving = [
        pod
        for pod in cluster.pods.on(row)
        if (pod.key in cluster.evicting or (pod.terminating and pod.preempted))
        and pod.priority < limit
        and not is_fellow(attempt, pod)
    ]
    plan = plan or Plan(cluster.nodes.names[row], tuple(sorted(leaving, key=importance)))
    gangs = half_evicted(plan.victims, limit, cluster)
    return with_all_of(gangs, plan, cluster) if gangs else None
