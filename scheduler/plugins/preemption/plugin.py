from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from itertools import islice

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.diagnosis import unavailable
from scheduler.framework.gangs.breaking import meets_gangs
from scheduler.framework.post_filter import NoPlan, Plan, PostFilter
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.plugins.preemption.bounds import cheapest_first
from scheduler.plugins.preemption.gangs.bounds import Board
from scheduler.plugins.preemption.gangs.choosing import cheapest_among_gangs, finishing
from scheduler.plugins.preemption.gangs.victims import find_among_gangs
from scheduler.plugins.preemption.lineup import Lineup
from scheduler.plugins.preemption.queues.choosing import Survey
from scheduler.plugins.preemption.queues.preempting import among_queues, rights_that_matter
from scheduler.plugins.preemption.victims import find_victims
from scheduler.state.arrays import Mask
from scheduler.state.by_priority import lowest_priority
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class DefaultPreemption(PostFilter):
    """Evicts the cheapest set of lower-priority pods on any node, by upstream's ranking."""

    watches = (DISRUPTION_BUDGET,)
    evicts = True

    def make_room(self, attempt: Attempt) -> Plan | NoPlan:
        nominated, resolvable = attempt.nominated_row, attempt.diagnosis.resolvable
        nomination_stands = nominated is not None and bool(resolvable[nominated])
        if not attempt.pod.may_preempt:
            text = "preemption: not eligible due to preemptionPolicy=Never."
            return NoPlan(text, keep_nomination=nomination_stands)
        if nomination_stands and attempt.awaits_victims():
            # With no plan the message stays as it was: no write.
            return finishing(attempt) or NoPlan("", keep_nomination=True)
        if rights := rights_that_matter(attempt):
            return among_queues(attempt, rights)
        rows = self.rows_with_victims(attempt)
        best = self._best(attempt, rows) if rows.any() else None
        if best is None:
            # It may yet gain a claim, by a change that no filter minds.
            may_reclaim = attempt.rights is not None and attempt.rights.has_guarantee
            is_open = attempt.diagnosis.resolvable if may_reclaim else rows
            return NoPlan(_why_not(attempt, rows), searched=bool(is_open.any()))
        return finishing(attempt, best) or best

    def rows_with_victims(self, attempt: Attempt) -> Mask:
        if rights := rights_that_matter(attempt):
            return Survey(attempt, rights).rows
        return _rows_with_lower_pods(attempt) & attempt.diagnosis.resolvable

    def plans(self, attempt: Attempt, count: int, spared: Set[str]) -> list[Plan]:
        allowed = ~match_names(spared, Rows(attempt.cluster))
        if rights := rights_that_matter(attempt):
            survey = Survey(attempt, rights)
            return survey.plans(survey.rows & allowed, count)
        rows = self.rows_with_victims(attempt) & allowed
        return self._several(attempt, rows, count) if rows.any() else []

    def make_room_on(self, attempt: Attempt, row: int, doomed: Set[str]) -> Plan | None:
        if rights := rights_that_matter(attempt):
            return Survey(attempt, rights).plan_on(row, doomed)
        return self._best_on(attempt, row, doomed)

    def _best_on(self, attempt: Attempt, row: int, doomed: Set[str]) -> Plan | None:
        if meets_gangs(attempt):
            return find_among_gangs(attempt, Board(attempt).stakes, row, doomed)
        return find_victims(attempt, row, doomed)

    def _best(self, attempt: Attempt, rows: Mask) -> Plan | None:
        if meets_gangs(attempt):
            return next(iter(cheapest_among_gangs(attempt, rows, 1)), None)
        return _cheapest(attempt, rows)

    def _several(self, attempt: Attempt, rows: Mask, count: int) -> list[Plan]:
        if meets_gangs(attempt):
            return cheapest_among_gangs(attempt, rows, count)
        ranked = cheapest_first(attempt, attempt.cluster.pods.tally(Lineup), rows)
        return list(islice(filter(None, (find_victims(attempt, row) for _, row in ranked)), count))


def _rows_with_lower_pods(attempt: Attempt) -> Mask:
    cluster, limit = attempt.cluster, attempt.evicts_below
    if lowest_priority(cluster.pods) >= limit or not attempt.diagnosis.resolvable.any():
        return np.zeros(cluster.nodes.capacity, np.bool_)
    lineup = cluster.pods.tally(Lineup)
    lineup.refresh(cluster)
    rows: Mask = lineup.priority.min(axis=0) < limit
    for row in lineup.overfull:
        rows[row] = any(pod.priority < limit for pod in cluster.pods.on(row))
    return rows


def _cheapest(attempt: Attempt, rows: Mask) -> Plan | None:
    best = None
    for bound, row in cheapest_first(attempt, attempt.cluster.pods.tally(Lineup), rows):
        if best is not None and best.cost() <= bound:
            break
        candidate = find_victims(attempt, row)
        if candidate is not None and (best is None or candidate.cost() < best.cost()):
            best = candidate
            if best.cost() <= bound:
                break
    return best


def _why_not(attempt: Attempt, with_lower_pods: Mask) -> str:
    diagnosis = attempt.diagnosis
    resolvable = int(np.count_nonzero(diagnosis.resolvable))
    tried = int(np.count_nonzero(with_lower_pods))
    counts = {
        "Preemption is not helpful for scheduling": diagnosis.node_count - resolvable,
        "No preemption victims found for incoming pod": resolvable - tried,
        "node(s) would not fit the pod even without their lower-priority pods": tried,
    }
    return f"preemption: {unavailable(diagnosis.node_count, Counter(counts))}"
