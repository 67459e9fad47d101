"""What the pods of each priority take of each row."""

import numpy as np
from numpy.typing import NDArray

from scheduler.model.pod import Pod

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
