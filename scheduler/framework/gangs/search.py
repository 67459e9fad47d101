"""A bounded search, for members that one pass by the scores could not seat."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.shapes import Shape
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.trial import Trial

_BRANCHES = 16
_DISTINCT_SHAPES = 8  # with more, rows are not compared for being alike


@dataclass
class _Choice:
    pod: Pod
    shape: Shape
    untried: list[int]
    trial: Trial
    failed: list[int] = field(default_factory=list)
    row: int = -1


def search(
    party: Party, steps: int, take_seat: Callable[[Party, Seat, Trial], None]
) -> list[Seat] | None:
    """Depth first, the hardest member first, the fullest node first."""
    left: dict[Shape, list[Pod]] = {}
    for pod in party.hardest_first:
        left.setdefault(party.shape_of[pod.key], []).append(pod)
    path: list[_Choice] = []
    try:
        for _ in range(steps):
            party.effort.steps += 1
            if (choice := _next_choice(party, left, path)) is not None:
                path.append(choice)
            elif not _go_back(left, path):
                return None
            choice = path[-1]
            choice.row = choice.untried.pop()
            take_seat(party, Seat(choice.pod, choice.row), choice.trial)
            if len(path) == len(party.members):
                return [Seat(each.pod, each.row) for each in path]
        return None
    finally:
        for choice in reversed(path):
            choice.trial.undo()


def _go_back(left: dict[Shape, list[Pod]], path: list[_Choice]) -> bool:
    while path:
        choice = path[-1]
        choice.trial.undo()
        choice.failed.append(choice.row)
        if choice.untried:
            return True
        left[choice.shape].append(path.pop().pod)
    return False


def _next_choice(party: Party, left: dict[Shape, list[Pod]], path: list[_Choice]) -> _Choice | None:
    for shape, pods in left.items():
        if not pods:
            continue
        with party.decider.attempting(pods[-1], party.now) as attempt:
            rows = attempt.feasible() if isinstance(attempt, Attempt) else np.zeros(0, np.int64)
        if shape.is_row_local:  # where one like it led nowhere, so would it
            failed = [row for each in path if each.shape is shape for row in each.failed]
            rows = rows[~np.isin(rows, failed)] if failed else rows
        if len(rows):
            trial = Trial(party.decider.cluster)
            return _Choice(pods.pop(), shape, _branches(party, shape, rows)[::-1], trial)
        if shape.is_row_local and not shape.pod.affinity.attracted:  # no other member would help
            return None
    return None


def _branches(party: Party, shape: Shape, rows: Ints) -> list[int]:
    """One of each kind of row, those that the other members can use least coming first."""
    cluster, shapes = party.decider.cluster, list(party.counts)[:_DISTINCT_SHAPES]
    resources = dict.fromkeys(name for each in (shape, *shapes) for name in each.room)
    free = [
        cluster.nodes.allocatable.columns[name][rows] - cluster.requested.columns[name][rows]
        for name in resources
    ]
    is_open = [each.open_rows[rows].astype(np.int64) for each in shapes]
    traits = np.array([np.sum(is_open, axis=0), *free, *is_open])
    order = np.lexsort(traits[::-1])
    if shape.is_tied:  # others may have to join it there
        order = order[::-1]
    is_new = np.append(True, (np.diff(traits[:, order]) != 0).any(axis=0))
    # Rows that look alike may still differ, such as by their ports, so their twins follow.
    twins = order[~is_new] if len(party.counts) > _DISTINCT_SHAPES or _is_subtle(party) else ()
    ranked = rows[np.concatenate([order[is_new], np.array(twins, np.int64)])]
    chosen: list[int] = ranked[:_BRANCHES].tolist()
    return chosen


def _is_subtle(party: Party) -> bool:
    """Whether more than amounts and node labels can keep a member off a row."""
    return any(not shape.is_by_amounts for shape in party.counts)
