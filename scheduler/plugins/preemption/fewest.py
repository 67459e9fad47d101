from collections.abc import Iterable, Set
from dataclasses import dataclass

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import meets_gangs
from scheduler.framework.post_filter import WORST, Cost, Plan
from scheduler.plugins.preemption.floors import lowest_first
from scheduler.plugins.preemption.gangs.bounds import Board
from scheduler.plugins.preemption.gangs.search import search_among_gangs
from scheduler.plugins.preemption.harm import UNLIMITED, Harm, plan_of, victims_of
from scheduler.plugins.preemption.plugin import DefaultPreemption
from scheduler.plugins.preemption.quest import Quest
from scheduler.plugins.preemption.search import NodeSearch
from scheduler.state.arrays import Mask


@dataclass(frozen=True)
class FewestVictims(DefaultPreemption):
    """Searches for a set of victims that ranks before upstream's, and does no more harm."""

    def _best_on(self, attempt: Attempt, row: int, doomed: Set[str]) -> Plan | None:
        upstreams = super()._best_on(attempt, row, doomed)
        if upstreams is None and attempt.filtering.fits(row):
            return None
        quest, plan = _begin(attempt, upstreams)
        if not quest.possible[row]:
            return plan
        board = Board(attempt) if meets_gangs(attempt) else None
        return _search(quest, board, row, plan.cost() if plan else WORST, doomed) or plan

    def _best(self, attempt: Attempt, rows: Mask) -> Plan | None:
        quest, plan = _begin(attempt, super()._best(attempt, rows))
        return next(iter(_improved(quest, rows, [plan] if plan else [], 1)), None)

    def _several(self, attempt: Attempt, rows: Mask, count: int) -> list[Plan]:
        others = super()._several(attempt, rows, count)
        quest, first = _begin(attempt, super()._best(attempt, rows))
        known = [first] if first else []
        for other in others:
            victims = victims_of(attempt, other)
            plan = plan_of(other.node, victims)
            # Callers take the cheapest, so one that does more harm must not get ahead on a tie.
            if first and (plan.cost() > first.cost() or not Harm.of(victims).exceeds(quest.limit)):
                known.append(plan)
        return _improved(quest, rows, known, count)


def _begin(attempt: Attempt, upstreams: Plan | None) -> tuple[Quest, Plan | None]:
    """Also gives upstream's plan back, with its ties broken as this plugin's are."""
    if upstreams is None:
        return Quest(attempt, UNLIMITED), None
    victims = victims_of(attempt, upstreams)
    return Quest(attempt, Harm.allowed_by(victims)), plan_of(upstreams.node, victims)


def _search(
    quest: Quest, board: Board | None, row: int, to_beat: Cost, doomed: Set[str] = frozenset()
) -> Plan | None:
    if board is not None and board.contested[row]:
        return search_among_gangs(quest, board.stakes, row, to_beat, doomed)
    return NodeSearch(quest, row, to_beat).run(doomed)


def _improved(quest: Quest, rows: Mask, known: Iterable[Plan], count: int) -> list[Plan]:
    """So many of the cheapest plans, each on a node of its own."""
    names = quest.attempt.cluster.nodes.names
    best = {plan.node: (plan.cost(), plan) for plan in known}

    def cheapest() -> list[tuple[Cost, Plan]]:
        return sorted(best.values(), key=lambda pair: pair[0])[:count]

    def last_place() -> Cost:
        return cheapest()[-1][0] if len(best) >= count else WORST

    board = Board(quest.attempt) if meets_gangs(quest.attempt) else None
    barred = board.barred(last_place()) if board else None
    for floor, row in lowest_first(
        quest.attempt, quest.shortfalls, rows & quest.possible, last_place(), barred
    ):
        to_beat = last_place()
        if floor >= to_beat or quest.steps <= 0:
            break
        if names[row] in best:
            to_beat = min(to_beat, best[names[row]][0])
        if floor < to_beat and (plan := _search(quest, board, row, to_beat)):
            best[plan.node] = plan.cost(), plan
    return [plan for _, plan in cheapest()]
