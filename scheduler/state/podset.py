"""A set of placed pods that can be read as an array."""

from array import array

import numpy as np

from scheduler.state.arrays import Ints
from scheduler.state.nodes import Column


class PodSet:
    """Its memory follows its members, not the cluster: there may be thousands of sets."""

    __slots__ = ("_position", "_rows", "keys")

    def __init__(self) -> None:
        self.keys: list[str] = []
        self._rows = array("q")
        self._position: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, key: str, row: int) -> None:
        if key not in self._position:
            self._position[key] = len(self.keys)
            self.keys.append(key)
            self._rows.append(row)

    def discard(self, key: str) -> None:
        position = self._position.pop(key, None)
        if position is None:
            return
        last_key, last_row = self.keys.pop(), self._rows.pop()
        if last_key != key:
            self.keys[position], self._rows[position] = last_key, last_row
            self._position[last_key] = position

    def rows(self) -> Ints:
        """The row of each member, in the order of `keys`."""
        return np.frombuffer(self._rows.tobytes(), np.int64)

    def count_by_row(self, capacity: int) -> Ints:
        return np.bincount(self.rows(), minlength=capacity)

    def count_by_domain(self, topology: Column) -> Ints:
        """Members per code of the column. Nodes that lack the label form no domain."""
        counts = np.bincount(topology.codes[self.rows()], minlength=len(topology.values))
        counts[0] = 0
        return counts
