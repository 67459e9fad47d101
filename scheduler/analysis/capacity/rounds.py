"""Filling all nodes at once, where a copy on one node cannot matter to another."""

from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider
from scheduler.framework.plugin import PodError
from scheduler.model.pod import Pod


def is_order_free(pod: Pod, placed: Pod, decider: Decider, now: float) -> bool:
    """Whether every order of placing pods like these two, of which one is placed, ends alike."""
    # A user's key may read the name, and any order may bring about a user's error.
    has_users_rules = any(each.has_users_rules for each in decider.profile.plugins())
    identity = {"key": pod.key, "name": pod.name, "uid": pod.uid}
    if has_users_rules or replace(placed, **identity) != pod:
        return False
    try:
        with decider.attempting(pod, now) as attempt:
            if not isinstance(attempt, Attempt) or len(rows := decider.candidates(attempt)) == 0:
                return False
            attempt.total_scores(rows)  # which may raise too
            return not decider.reserve(pod, int(rows[0])) and all(
                runner.row_local or not runner.plugin.minds(key, placed, decider.cluster)
                for runner, key in attempt.filtering.filters
            )
    except PodError:
        return False


def fill(pod: Pod, decider: Decider, now: float) -> Iterator[int]:
    """Gives each feasible row a copy, until there is none. Yields each row as it does so."""
    numbers, put = count(), decider.cluster.place
    while True:
        with decider.attempting(pod, now) as attempt:
            rows = attempt.feasible().tolist() if isinstance(attempt, Attempt) else []
        if not rows:
            return
        for row in rows:
            put(replace(pod, key=f"{pod.key}/{next(numbers)}"), row)
            yield row
