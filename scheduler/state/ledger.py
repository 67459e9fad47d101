"""Amounts of resources, per row."""

from collections.abc import Iterable

import numpy as np

from scheduler.model.quantity import MAX_AMOUNT
from scheduler.state.arrays import Ints
from scheduler.state.lazy import Lazy

_MAX_COLUMNS = 64


class Ledger:
    """Exact sums, and int64 columns of the resources that someone asks about.

    Columns saturate while the sums do not, so a huge pod leaves no trace once it is gone.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._sums: dict[int, dict[str, int]] = {}
        self.columns: Lazy[str, Ints] = Lazy(self._build_column, _MAX_COLUMNS)

    def __bool__(self) -> bool:
        return bool(self._sums)

    def amount(self, row: int, resource: str) -> int:
        sums = self._sums.get(row)
        return sums.get(resource, 0) if sums else 0

    def add(self, row: int, amounts: Iterable[tuple[str, int]], sign: int) -> None:
        sums = self._sums.setdefault(row, {})
        for resource, amount in amounts:
            total = sums.pop(resource, 0) + sign * amount
            if total:
                sums[resource] = total
            column = self.columns.get(resource)
            if column is not None:
                column[row] = total if total < MAX_AMOUNT else MAX_AMOUNT
        if not sums:
            del self._sums[row]

    def cover(self, rows: int) -> None:
        if rows > self._capacity:
            self.resize(rows)

    def resize(self, capacity: int) -> None:
        self._capacity = capacity
        self.columns.clear()

    def _build_column(self, resource: str) -> Ints:
        column = np.zeros(self._capacity, np.int64)
        sums = [each.get(resource, 0) for each in self._sums.values()]
        if max(sums, default=0) > MAX_AMOUNT:
            sums = [min(each, MAX_AMOUNT) for each in sums]
        column[np.fromiter(self._sums, np.int64, len(sums))] = sums
        return column
