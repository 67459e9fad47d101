"""One row's amounts as plain numbers, on which a formula runs ten times faster than on vectors."""

from typing import Any

import numpy as np

from scheduler.state.cluster import Cluster


class OneRow:
    """Stands in for `Rows` where a plugin says that it `takes_numbers`."""

    __slots__ = ("_allocatable", "_requested", "row")

    def __init__(self, cluster: Cluster, row: int) -> None:
        self._allocatable = cluster.nodes.allocatable.columns
        self._requested = cluster.requested.columns
        self.row = row

    def allocatable(self, resource: str) -> int:
        return self._allocatable[resource].item(self.row)

    def requested(self, resource: str) -> int:
        return self._requested[resource].item(self.row)


# Python's operators serve both numbers and vectors. These do what its functions cannot.


def at_most(amounts: Any, limits: Any) -> Any:
    if type(amounts) is int:
        return amounts if amounts < limits else limits
    return np.minimum(amounts, limits)


def divisor(amounts: Any) -> Any:
    """With 1 in place of 0."""
    return (amounts or 1) if type(amounts) is int else np.maximum(amounts, 1)


def truncated(fractions: Any) -> Any:
    return int(fractions) if type(fractions) is float else fractions.astype(np.int64)
