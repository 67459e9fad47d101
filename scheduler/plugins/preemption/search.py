"""The cheapest set of victims on one node, by branch and bound.

Every set that makes room meets the filters' shortfalls, so those steer the search. A trial with
the real filters has the last word on each set that would be the best so far.
"""

import math
from collections.abc import Mapping, Sequence, Set
from operator import sub
from typing import NamedTuple

from scheduler.framework.gangs.breaking import Footing
from scheduler.framework.post_filter import PRIORITY_OFFSET, Cost, Plan
from scheduler.model.gangs.membership import GangKey
from scheduler.plugins.preemption.harm import Candidate, Harm, candidates_on, plan_of
from scheduler.plugins.preemption.lineup import MAX_SLOTS
from scheduler.plugins.preemption.pool import Offer, Pool
from scheduler.plugins.preemption.quest import MAX_STEPS_PER_NODE, Quest


class _Partial(NamedTuple):
    """Victims so far, with the fields of their Cost."""

    victims: tuple[Candidate, ...]
    lacking: tuple[int, ...]
    guarded: int = 0
    priority_sum: int = 0
    evictions: int = 0
    stuck: int = 0
    oldest_at_top: float | None = None

    def plus(self, offer: Offer, top: float) -> "_Partial":
        each, oldest = offer.candidate, self.oldest_at_top
        if each.pod.priority == top and (oldest is None or each.pod.start_time < oldest):
            oldest = each.pod.start_time
        return _Partial(
            (*self.victims, each),
            tuple(map(sub, self.lacking, offer.frees)),
            self.guarded + each.guarded,
            self.priority_sum + each.pod.priority + PRIORITY_OFFSET,
            self.evictions + each.staying,
            self.stuck + each.stuck,
            oldest,
        )


class NodeSearch:
    """Goes through the sets in stages, one for each count of guarded victims and top priority."""

    def __init__(
        self,
        quest: Quest,
        row: int,
        to_beat: Cost,
        footings: Mapping[GangKey, Footing] | None = None,
    ) -> None:
        self._footings = footings or {}
        self._quest, self._row, self._to_beat = quest, row, to_beat
        self._last_step = max(quest.steps - MAX_STEPS_PER_NODE, 0)
        self._best: Plan | None = None
        self._setbacks = 0  # sets that met the shortfalls and still would not do
        self._refused: set[frozenset[str]] = set()
        self._indispensable: list[frozenset[str]] = []  # one of each must stay
        self._guarded = self._top = 0

    def run(
        self, doomed: Set[str] = frozenset(), candidates: list[Candidate] | None = None
    ) -> Plan | None:
        """The best set found that holds the doomed and costs less than `to_beat`."""
        if candidates is None:
            candidates = candidates_on(self._quest.attempt, self._row)
        self._quest.steps -= len(candidates)
        if not 0 < len(candidates) <= MAX_SLOTS:
            return None
        needs, offers = self._quest.offers(self._row, candidates)
        forced = [each for each in offers if each.candidate.pod.key in doomed]
        lowest_top = max((each.candidate.pod.priority for each in forced), default=-math.inf)
        levels = sorted({e.pod.priority for e in candidates if e.pod.priority >= lowest_top})
        least = sum(each.candidate.guarded for each in forced)
        for guarded in range(least, sum(each.guarded for each in candidates) + 1):
            for top in levels:
                if (guarded, top) > self._to_beat[:2] or self._is_spent():
                    return self._best
                self._guarded, self._top = guarded, top
                start = _Partial((), needs)
                for each in forced:
                    start = start.plus(each, top)
                self._stage(start, needs, [e for e in offers if e.candidate.pod.key not in doomed])
        return self._best

    def _stage(self, start: _Partial, needs: tuple[int, ...], offers: list[Offer]) -> None:
        spare = self._guarded - start.guarded
        offers = [
            each
            for each in offers
            if each.candidate.pod.priority <= self._top and each.candidate.guarded <= spare
        ]
        self._quest.steps -= 1 + len(offers) // 8
        if self._is_open(start) and offers and _could_meet(start.lacking, offers, spare):
            self._quest.steps -= len(offers)
            self._extend(start, Pool(offers, needs, self._top), 0)

    def _extend(self, partial: _Partial, pool: Pool, first: int) -> None:
        # A pod just like one that was tried can do no better, unless a trial tells them apart.
        tried = set()
        for position in range(first, len(pool.offers)):
            each, frees = offer = pool.offers[position]
            likeness = frees, each.pod.priority, each[1:]
            if likeness in tried or partial.guarded + each.guarded > self._guarded:
                continue
            if self._is_spent() or not self._may_win(partial, pool, position):
                return
            self._quest.steps -= 1
            setbacks, larger = self._setbacks, partial.plus(offer, self._top)
            if self._is_open(larger):
                self._extend(larger, pool, position + 1)
            if setbacks == self._setbacks:
                tried.add(likeness)

    def _may_win(self, partial: _Partial, pool: Pool, position: int) -> bool:
        """With further victims from this position onward."""
        more = pool.fewest(position, partial.lacking, self._guarded - partial.guarded)
        if more is None:
            return False
        lowest, oldest = pool.lowest[position], partial.oldest_at_top
        priority_sum = partial.priority_sum + more * (lowest + PRIORITY_OFFSET)
        if oldest is None:  # the sets without a pod of the top priority had their own stage
            oldest = pool.youngest_at_top[position]
            priority_sum += self._top - lowest
        evictions = partial.evictions + max(more - pool.leaving[position], 0)
        stuck = partial.stuck + max(more - pool.movable[position], 0)
        count = len(partial.victims) + more
        floor = self._guarded, self._top, priority_sum, count, evictions, stuck, -oldest
        return (
            oldest > -math.inf
            and evictions <= self._quest.limit.evictions
            and floor < self._to_beat
        )

    def _is_open(self, partial: _Partial) -> bool:
        """Whether further victims could lead to a better set. Takes this one if it is better."""
        quest, victims = self._quest, partial.victims
        if partial.evictions > quest.limit.evictions:
            return False
        if self._footings and self._takes_too_many(victims):
            return False
        # Only a guarded pod can overdraw a budget.
        if partial.guarded and Harm.of(victims).exceeds(quest.limit):
            return False
        if self._indispensable:
            keys = frozenset(each.pod.key for each in victims)
            if any(group <= keys for group in self._indispensable):
                self._setbacks += 1
                return False
        return not victims or max(partial.lacking, default=0) > 0 or self._falls_short(victims)

    def _takes_too_many(self, victims: tuple[Candidate, ...]) -> bool:
        """Of the gang of the latest victim, which is to stay whole."""
        if not victims or (latest := victims[-1].spare_of) is None:
            return False
        taken = [each.pod for each in victims if each.spare_of and each.spare_of[0] == latest[0]]
        return self._footings[latest[0]].is_broken_by(taken)

    def _falls_short(self, victims: tuple[Candidate, ...]) -> bool:
        """For a set that meets the shortfalls."""
        quest = self._quest
        plan = plan_of(quest.attempt.cluster.nodes.names[self._row], victims)
        if (cost := plan.cost()) >= self._to_beat:
            return False
        keys = frozenset(pod.key for pod in plan.victims)
        if keys not in self._refused and quest.makes_room(self._row, plan.victims):
            self._best, self._to_beat = plan, cost
            return False
        self._refused.add(keys)
        self._setbacks += 1
        if quest.uncertain[self._row]:
            return True
        # Nothing else was in the way, so the pod needs one of these, as by its affinity.
        self._indispensable.append(frozenset(p.key for p in plan.victims if quest.minds(p)))
        return False

    def _is_spent(self) -> bool:
        return self._quest.steps <= self._last_step


def _could_meet(lacking: Sequence[int], offers: list[Offer], guarded: int) -> bool:
    for at, left in enumerate(lacking):
        largest = sorted((e.frees[at] for e in offers if e.candidate.guarded), reverse=True)
        unguarded = sum(each.frees[at] for each in offers if not each.candidate.guarded)
        if unguarded + sum(largest[:guarded]) < left:
            return False
    return True
