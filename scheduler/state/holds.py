"""Room that is set aside for pods which are not placed yet, such as nominated ones."""

import numpy as np

from scheduler.model.pod import Pod
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.state.arrays import Ints
from scheduler.state.ledger import Ledger
from scheduler.state.placements import Placements


class Holds(Placements):
    """A hold counts against pods of the holder's priority or lower."""

    def __init__(self) -> None:
        super().__init__()
        self.own_priorities: dict[str, int] = {}  # of the holders whose priority is raised here
        self.changes = 0
        self._capacity = 0
        self._by_priority: dict[int, Ledger] = {}

    def add(self, pod: Pod, row: int) -> None:
        super().add(pod, row)
        self.changes += 1
        if pod.priority not in self._by_priority:
            self._by_priority[pod.priority] = Ledger(self._capacity)
        self._by_priority[pod.priority].add(row, pod.requests.charges, +1)

    def remove(self, key: str) -> tuple[Pod, int]:
        pod, row = super().remove(key)
        self.changes += 1
        ledger = self._by_priority[pod.priority]
        ledger.add(row, pod.requests.charges, -1)
        if not ledger:
            del self._by_priority[pod.priority]
        return pod, row

    def any_against(self, priority: int) -> bool:
        return bool(self._by_priority) and max(self._by_priority) >= priority

    def against(self, priority: int, row: int) -> list[Pod]:
        return [pod for pod in self.on(row) if pod.priority >= priority]

    def added_to(self, used: Ints, resource: str, priority: int, index: slice | Ints) -> Ints:
        for held_at, ledger in self._by_priority.items():
            if held_at >= priority:
                used = np.minimum(used + ledger.columns[resource][index], MAX_AMOUNT)
        return used

    def resize(self, capacity: int) -> None:
        self._capacity = capacity
        for ledger in self._by_priority.values():
            ledger.resize(capacity)
