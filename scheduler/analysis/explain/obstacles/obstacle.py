"""One rule that some nodes fail, with what can be said and done about it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.remedy import Remedy
from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import Plugin, Reason
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

Options = list[list[Remedy]]
"""Alternatives, the most natural first. Each lifts the obstacle on one row."""


class Weight(IntEnum):
    """How far a rule puts a node from being the one that the pod was meant for."""

    KEPT = 1  # free, but set aside
    OCCUPIED = 2
    PASSING = 3  # a cordon or an ailment
    RULE = 5
    FOREIGN = 8  # too small, or the control plane's
    PINNED = 20


class Detail(NamedTuple):
    text: str
    pods: Iterable[str] = ()  # those in the way


@dataclass(frozen=True, eq=False)
class Obstacle:
    plugin: str
    name: str
    rows: Mask
    weight: Weight
    detail: Callable[[Ints], Detail]
    options: Callable[[int], Options] = lambda _: []
    distance: NDArray[Any] | None = None  # from passing, for each row; about 1 is far
    spares_new_nodes: bool = False  # an empty node like one of these would pass


@dataclass(frozen=True)
class Refusing:
    """A filter that refuses some rows."""

    case: Case
    attempt: Attempt
    plugin: Plugin[Any]
    key: Any

    @property
    def cluster(self) -> Cluster:
        return self.attempt.cluster

    def name_of(self, row: int) -> str:
        return self.cluster.nodes.names[row]

    def failing(self, key: Any, reason: Reason | None = None, rows: Rows | None = None) -> Mask:
        """What the filter itself makes of a key that is cut down to one rule."""
        failing = np.zeros(self.cluster.nodes.capacity, np.bool_)
        for given, mask in self.plugin.filter(key, rows or Rows(self.cluster)):
            if reason is None or given == reason:
                failing |= mask
        return failing
