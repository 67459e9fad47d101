"""FewestVictims' search on a node where gangs run: once with none broken, then with some."""

from collections.abc import Collection, Set

from scheduler.framework.gangs.terms import role_of
from scheduler.framework.post_filter import Cost, Plan
from scheduler.plugins.preemption.gangs.stakes import Stake, Stakes
from scheduler.plugins.preemption.gangs.victims import find_among_gangs, is_fellow
from scheduler.plugins.preemption.harm import Candidate, candidates_on, whole
from scheduler.plugins.preemption.lineup import MAX_SLOTS
from scheduler.plugins.preemption.quest import STEPS_PER_TRIAL, Quest
from scheduler.plugins.preemption.search import NodeSearch


def search_among_gangs(
    quest: Quest, stakes: Stakes, row: int, to_beat: Cost, doomed: Set[str] = frozenset()
) -> Plan | None:
    attempt, best = quest.attempt, None
    there = [each for each in candidates_on(attempt, row) if not is_fellow(attempt, each.pod)]
    at_stake = dict.fromkeys(filter(None, (stakes.by_member.get(each.pod.key) for each in there)))
    quest.steps -= len(at_stake)
    breakable = [
        stake
        for stake in at_stake
        if stake.pods[0].priority < attempt.evicts_below
        and len(stake.pods) <= MAX_SLOTS
        and stake.least_cost() <= to_beat[:4]
    ]
    choices: list[tuple[Stake, ...]] = [(), *((stake,) for stake in breakable if stake.breaks)]
    if len(breakable) > 1 or any(stake.breaks is None for stake in breakable):
        quest.steps -= STEPS_PER_TRIAL * len(there)
        usual = find_among_gangs(attempt, stakes, row, doomed)
        keys = {pod.key for pod in usual.victims} if usual else set()
        choices.append(tuple(s for s in breakable if all(pod.key in keys for pod in s.pods)))
    for taken in dict.fromkeys(choices):
        if quest.steps <= 0:
            break
        forced = {e.pod.key: e for stake in taken for e in whole(attempt, stake, there)}
        others = _free_to_go(stakes, [each for each in there if each.pod.key not in forced])
        search = NodeSearch(quest, row, to_beat, stakes.footings)
        if plan := search.run(doomed | forced.keys(), [*forced.values(), *others]):
            best, to_beat = plan, plan.cost()
    return best


def _free_to_go(stakes: Stakes, candidates: Collection[Candidate]) -> list[Candidate]:
    """Those that break no gang by themselves."""
    free = []
    for each in candidates:
        member = each.pod.gang
        if member is None or not each.staying:
            free.append(each)
        elif stakes.footings[member.gang].spares([each.pod]):
            free.append(each._replace(spare_of=(member.gang, role_of(each.pod))))
    return free
