"""Placed pods that can be counted by row or by domain."""

from array import array
from collections.abc import Sequence

import numpy as np

from scheduler.state.arrays import Ints, Mask
from scheduler.state.nodes import Column

_ROWS_PER_MEMBER = 2  # with fewer, a count for each row is smaller and quicker than the members


class Crowd:
    """The row of each of some pods. Counting costs their number, or that of the rows if less."""

    __slots__ = ("_by_row", "_rows")

    def __init__(self, rows: bytes = b"") -> None:
        self._rows = array("q", rows)
        self._by_row: Ints | None = None

    def __len__(self) -> int:
        return len(self._rows)

    @staticmethod
    def merged(crowds: Sequence["Crowd"], capacity: int) -> Sequence["Crowd"]:
        """As few as it pays to count, in which a pod comes as often as it does in these."""
        if len(crowds) == 1:
            return crowds
        large = capacity / _ROWS_PER_MEMBER
        small = b"".join([each._rows for each in crowds if len(each._rows) < large])
        return [Crowd(small), *[each for each in crowds if len(each._rows) >= large]]

    def rows(self) -> Ints:
        return np.frombuffer(self._rows.tobytes(), np.int64)

    def without(self, some: "Crowd", capacity: int) -> "Crowd":
        """`some` must be among these."""
        if not some:
            return self
        by_row = self.count_by_row(capacity) - some.count_by_row(capacity)
        rest = Crowd(np.arange(capacity).repeat(by_row).tobytes())
        rest._by_row = by_row
        return rest

    def occupied(self, capacity: int) -> Mask:
        if (by_row := self._kept_counts(capacity)) is not None:
            return by_row > 0
        occupied = np.zeros(capacity, np.bool_)
        occupied[self.rows()] = True
        return occupied

    def count_by_row(self, capacity: int, weight: int = 1) -> Ints:
        if (by_row := self._kept_counts(capacity)) is not None:
            return by_row * weight
        if weight == 1:
            return np.bincount(self.rows(), minlength=capacity)
        counts = np.zeros(capacity, np.int64)
        np.add.at(counts, self.rows(), weight)
        return counts

    def count_by_code(self, codes: Ints, size: int) -> Ints:
        """`codes` has one for each row, below `size`."""
        if (by_row := self._kept_counts(len(codes))) is not None:
            return np.bincount(codes, by_row, size).astype(np.int64)
        return np.bincount(codes[self.rows()], minlength=size)

    def count_by_domain(self, topology: Column) -> Ints:
        """Members per code of the column. Nodes that lack the label form no domain."""
        counts = self.count_by_code(topology.codes, len(topology.values))
        counts[0] = 0
        return counts

    def _kept_counts(self, capacity: int) -> Ints | None:
        if len(self._rows) * _ROWS_PER_MEMBER < capacity:
            return None
        if self._by_row is None or len(self._by_row) != capacity:
            self._by_row = np.bincount(self.rows(), minlength=capacity)
        return self._by_row


class PodSet(Crowd):
    """Its memory follows its members, not the cluster: there may be thousands of sets."""

    __slots__ = ("_position", "keys")

    def __init__(self) -> None:
        super().__init__()
        self.keys: list[str] = []  # in the order of `rows`
        self._position: dict[str, int] = {}

    def add(self, key: str, row: int) -> None:
        if key not in self._position:
            self._position[key] = len(self.keys)
            self.keys.append(key)
            self._rows.append(row)
            if self._by_row is not None:
                self._recount(self._by_row, row, +1)

    def discard(self, key: str) -> None:
        position = self._position.pop(key, None)
        if position is None:
            return
        if self._by_row is not None:
            self._recount(self._by_row, self._rows[position], -1)
        last_key, last_row = self.keys.pop(), self._rows.pop()
        if last_key != key:
            self.keys[position], self._rows[position] = last_key, last_row
            self._position[last_key] = position

    def _recount(self, by_row: Ints, row: int, step: int) -> None:
        has_dwindled = 2 * _ROWS_PER_MEMBER * len(self.keys) < len(by_row)
        if has_dwindled or row >= len(by_row):
            self._by_row = None
        else:
            by_row[row] += step
