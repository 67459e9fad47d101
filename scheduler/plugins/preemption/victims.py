"""The victims on one node, found by a trial with the real filters."""

from collections.abc import Set

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.lineup import line_up
from scheduler.state.trial import Trial


def find_victims(attempt: Attempt, row: int, doomed: Set[str] = frozenset()) -> Plan | None:
    """Removes all pods of lower priority, then puts back each one that leaves the pod room.

    The `doomed`, given by key, are never put back.
    """
    limit, fits = attempt.evicts_below, attempt.filtering.fits
    evictable = [each for each in line_up(attempt.cluster, row) if each.pod.priority < limit]
    victims: list[Pod] = []
    broken = 0
    with Trial(attempt.cluster) as trial:
        for entry in evictable:
            trial.remove(entry.pod.key)
        if not evictable or not fits(row):
            return None
        # Pods that a budget guards get the first chance to stay.
        for pod, guarded_above, _ in sorted(evictable, key=lambda e: limit <= e.guarded_above):
            trial.place(pod, row)
            if pod.key in doomed or not fits(row):
                trial.remove(pod.key)
                victims.append(pod)
                broken += limit > guarded_above
    if not victims:
        return None
    victims.sort(key=importance)
    return Plan(attempt.cluster.nodes.names[row], tuple(victims), broken)
