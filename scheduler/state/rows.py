"""A view of some rows: what a plugin reads."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from scheduler.model.labels import Labels
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.nodes import NodeTable, Reader

T = TypeVar("T", bound=np.generic)


class Rows:
    """Every vector that it returns has one entry for each of its rows, and is not to be changed."""

    __slots__ = ("cluster", "held_against", "index", "size")

    def __init__(
        self, cluster: Cluster, index: slice | Ints | None = None, held_against: int | None = None
    ) -> None:
        """With `held_against`, room that is held against that priority counts as requested."""
        self.cluster = cluster
        self.index = slice(0, cluster.nodes.capacity) if index is None else index
        where = self.index
        self.size: int = where.stop - where.start if isinstance(where, slice) else len(where)
        self.held_against = held_against

    @classmethod
    def one(cls, cluster: Cluster, row: int) -> "Rows":
        return cls(cluster, slice(row, row + 1))

    def numbers(self) -> Ints:
        index = self.index
        return np.arange(index.start, index.stop) if isinstance(index, slice) else index

    def take(self, column: NDArray[T]) -> NDArray[T]:
        """These rows' part of a vector over the whole cluster."""
        index = self.index
        return column[index] if isinstance(index, slice) else column.take(index, axis=0)

    def filled(self, value: bool) -> Mask:
        return np.ones(self.size, np.bool_) if value else np.zeros(self.size, np.bool_)

    def allocatable(self, resource: str) -> Ints:
        return self.cluster.nodes.allocatable.columns[resource][self.index]

    def allowance(self, resource: str, percent: int) -> NDArray[np.float64]:
        """That percentage of what is allocatable, and never zero."""
        nodes = self.cluster.nodes
        return self.take(nodes.derived(_allowance, nodes, resource, percent))

    def requested(self, resource: str) -> Ints:
        used = self.cluster.requested.columns[resource][self.index]
        if self.held_against is None:
            return used
        return self.cluster.holds.added_to(used, resource, self.held_against, self.index)

    def count(
        self, labels: Labels, *, namespace: str | None = None, per: str | None = None
    ) -> Ints:
        """The pods with these labels on each row, or in its domain of the node label `per`."""
        pods, nodes = self.cluster.labelled(labels, namespace), self.cluster.nodes
        if per is None:
            return self.take(pods.count_by_row(nodes.capacity))
        return pods.count_by_domain(nodes.column(per))[self.codes(per)]

    def label(self, name: str, convert: Callable[[str | None], float]) -> NDArray[Any]:
        """Like `map`, but for results of any type, and only values on these rows are converted."""
        values = self.cluster.nodes.column(name).values
        codes, spread_out = np.unique(self.codes(name), return_inverse=True)
        return np.array([convert(values[code]) for code in codes.tolist()])[spread_out]

    def codes(self, attribute: str | Reader) -> Ints:
        """The interned value of a label or other attribute; 0 where the node lacks it."""
        return self.cluster.nodes.column(attribute).codes[self.index]

    def map(self, attribute: str | Reader, rate: Callable[[Any], int]) -> Ints:
        """`rate` of each row's value, which is None if absent; called once per distinct value."""
        column = self.cluster.nodes.column(attribute)
        codes = column.codes[self.index]
        if self.size < len(column.values):
            return np.array([rate(column.values[code]) for code in codes.tolist()], np.int64)
        rated: Ints = np.array([rate(value) for value in column.values], np.int64)
        return rated[codes]


def _allowance(nodes: NodeTable, resource: str, percent: int) -> NDArray[np.float64]:
    return np.maximum(nodes.allocatable.columns[resource], 1) * float(percent) / 100
