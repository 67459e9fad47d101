"""The placed pods as columns, so that those which a pod may evict are found without a loop."""

from collections import Counter

import numpy as np

from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.lazy import Lazy
from scheduler.state.queues.lodging import Address, address_of
from scheduler.state.queues.shares import asked_by

_MAX_COLUMNS = 32

# Pods at one address that ask for the same resources, in whichever amounts.
Sort = tuple[Address, tuple[str, ...]]


def sort_of(pod: Pod) -> Sort:
    return address_of(pod), tuple([resource for resource, _ in asked_by(pod.requests)])


class Tenancy:
    """A tally. Each pod has a slot, and an empty slot has the code 0."""

    def __init__(self) -> None:
        self.pods: list[Pod | None] = []
        self.slot_of: dict[str, int] = {}
        self.code_of: dict[Sort, int] = {}
        self.code_limit = 1
        self.rows: Ints = np.zeros(0, np.int64)
        self.codes: Ints = np.zeros(0, np.int64)
        self.priorities: Ints = np.zeros(0, np.int64)
        self.terminating: Mask = np.zeros(0, np.bool_)
        self.amounts: Lazy[str, Ints] = Lazy(self._build_column, _MAX_COLUMNS)
        self._counts: Counter[int] = Counter()
        self._free_slots: list[int] = []
        self._free_codes: list[int] = []

    def add(self, pod: Pod, row: int) -> None:
        if not self._free_slots:
            self._grow()
        slot = self.slot_of[pod.key] = self._free_slots.pop()
        if (code := self.code_of.get(sort := sort_of(pod))) is None:
            code = self.code_of[sort] = self._new_code()
        self._counts[code] += 1
        self.pods[slot], self.rows[slot], self.codes[slot] = pod, row, code
        self.priorities[slot], self.terminating[slot] = pod.priority, pod.terminating
        for resource, column in self.amounts.items():
            column[slot] = pod.requests.amount(resource)

    def remove(self, pod: Pod, row: int) -> None:
        slot = self.slot_of.pop(pod.key)
        code = int(self.codes[slot])
        self._counts[code] -= 1
        if not self._counts[code]:
            self._free_codes.append(self.code_of.pop(sort_of(pod)))
        self.pods[slot], self.codes[slot], self.terminating[slot] = None, 0, False
        self._free_slots.append(slot)

    def key_at(self, slot: int) -> str:
        pod = self.pods[slot]
        return pod.key if pod else ""

    def _new_code(self) -> int:
        if self._free_codes:
            return self._free_codes.pop()
        self.code_limit += 1
        return self.code_limit - 1

    def _grow(self) -> None:
        old, added = len(self.pods), 64 + len(self.pods) // 4
        self.pods += [None] * added
        self.rows, self.codes = np.pad(self.rows, (0, added)), np.pad(self.codes, (0, added))
        self.priorities = np.pad(self.priorities, (0, added))
        self.terminating = np.pad(self.terminating, (0, added))
        for resource, column in list(self.amounts.items()):
            self.amounts[resource] = np.pad(column, (0, added))
        self._free_slots = list(reversed(range(old, old + added)))

    def _build_column(self, resource: str) -> Ints:
        amounts = (pod.requests.amount(resource) if pod else 0 for pod in self.pods)
        return np.fromiter(amounts, np.int64, len(self.pods))
