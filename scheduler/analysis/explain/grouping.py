"""Nodes, grouped by the set of rules that they fail."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from scheduler.analysis.explain.answers import MAX_NAMED, Group, Rule, Survivors
from scheduler.analysis.explain.obstacles.obstacle import Obstacle
from scheduler.framework.attempt import Attempt
from scheduler.state.arrays import Ints, Mask

MAX_GROUPS = 200


class Alike(NamedTuple):
    obstacles: list[Obstacle]
    rows: Ints  # by name

    def nearest_row(self) -> int:
        distance = np.zeros(len(self.rows))
        for each in self.obstacles:
            if each.distance is not None:
                distance += each.distance[self.rows]
        return int(self.rows[distance.argmin()])


def group(obstacles: list[Obstacle], names: list[str], limit: int = MAX_GROUPS) -> list[Alike]:
    """The nearest to fitting first, and the largest among equals."""
    if not obstacles:
        return []
    fails = np.array([each.rows for each in obstacles])
    rows = np.flatnonzero(fails.any(axis=0))
    packed = np.ascontiguousarray(np.packbits(fails[:, rows], axis=0).T)
    signatures = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, group_of, sizes = np.unique(signatures, True, True, True)
    weights = np.array([each.weight for each in obstacles]) @ fails[:, rows[firsts]]
    return [
        Alike(
            [obstacles[at] for at in np.flatnonzero(fails[:, rows[firsts[number]]]).tolist()],
            np.array(sorted(rows[group_of == number].tolist(), key=names.__getitem__)),
        )
        for number in np.lexsort((-sizes, weights))[:limit].tolist()
    ]


def describe(alike: Alike, names: list[str]) -> Group:
    rules = []
    for each in alike.obstacles:
        text, pods = each.detail(alike.rows)
        rules.append(Rule(each.plugin, each.name, text, list(islice(pods, MAX_NAMED))))
    return Group(len(alike.rows), [names[row] for row in alike.rows.tolist()], rules)


def survivors(attempt: Attempt, asked: Mask) -> list[Survivors]:
    found, left = [], asked
    for runner, _ in attempt.filtering.filters:
        passing = asked
        for refusal in attempt.diagnosis.every:
            if refusal.runner is runner:
                passing = passing & ~refusal.rows
        left = left & passing
        found.append(Survivors(runner.plugin.name, int(passing.sum()), int(left.sum())))
    return found
