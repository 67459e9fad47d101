"""What the pods of each priority take of each row."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from scheduler.model.pod import Pod
from scheduler.state.placements import Placements

Floats = NDArray[np.float64]


class ByPriority:
    """A tally."""

    def __init__(self) -> None:
        self._sums: dict[tuple[int, str], dict[int, int]] = {}

    def add(self, pod: Pod, row: int) -> None:
        for resource, amount in pod.requests.charges:
            sums = self._sums.setdefault((pod.priority, resource), {})
            sums[row] = sums.get(row, 0) + amount

    def remove(self, pod: Pod, row: int) -> None:
        for resource, amount in pod.requests.charges:
            sums = self._sums[pod.priority, resource]
            sums[row] -= amount
            if not sums[row]:
                del sums[row]
                if not sums:
                    del self._sums[pod.priority, resource]

    def below(self, priority: int, resource: str, capacity: int) -> Floats:
        total = np.zeros(capacity)
        for (held_at, name), sums in self._sums.items():
            if held_at < priority and name == resource:
                rows = np.fromiter(sums, np.int64, len(sums))
                total[rows] += np.fromiter(sums.values(), np.float64, len(sums))
        return total


class _Priorities:
    """How many placed pods have each priority, so that the lowest pods skip the search."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()

    def add(self, pod: Pod, row: int) -> None:
        self.counts[pod.priority] += 1

    def remove(self, pod: Pod, row: int) -> None:
        self.counts[pod.priority] -= 1
        if not self.counts[pod.priority]:
            del self.counts[pod.priority]


def lowest_priority(pods: Placements) -> float:
    return min(pods.tally(_Priorities).counts, default=math.inf)
