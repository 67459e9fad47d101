"""The victims on one node, found by a trial with the real filters."""

from collections.abc import Set
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.model.pod import Pod
from scheduler.plugins.default_preemption.lineup import importance, line_up
from scheduler.state.trial import Trial

# Makes every priority positive, so that each further victim adds to the sum.
PRIORITY_OFFSET = 2**31


class Cost(NamedTuple):
    """Upstream's ranking of nodes: the least wins."""

    budgets_broken: float
    top_priority: float
    priority_sum: float
    victims: float
    seniority: float  # minus the start time of the most important victim


class Candidate(NamedTuple):
    cost: Cost
    row: int
    victims: list[Pod]


def find_victims(attempt: Attempt, row: int, doomed: Set[str] = frozenset()) -> Candidate | None:
    """Removes all pods of lower priority, then puts back each one that leaves the pod room.

    The `doomed`, given by key, are never put back.
    """
    priority, fits = attempt.pod.priority, attempt.filtering.fits
    evictable = [each for each in line_up(attempt.cluster, row) if each.pod.priority < priority]
    victims: list[Pod] = []
    broken = 0
    with Trial(attempt.cluster) as trial:
        for entry in evictable:
            trial.remove(entry.pod.key)
        if not evictable or not fits(row):
            return None
        # Pods that a budget guards get the first chance to stay.
        for pod, guarded_above in sorted(evictable, key=lambda e: priority <= e.guarded_above):
            trial.place(pod, row)
            if pod.key in doomed or not fits(row):
                trial.remove(pod.key)
                victims.append(pod)
                broken += priority > guarded_above
    if not victims:
        return None
    victims.sort(key=importance)
    priority_sum = sum(pod.priority + PRIORITY_OFFSET for pod in victims)
    cost = Cost(broken, victims[0].priority, priority_sum, len(victims), -victims[0].start_time)
    return Candidate(cost, row, victims)
