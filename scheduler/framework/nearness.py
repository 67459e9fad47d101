"""The contract for a score that sorts nodes into levels, which no other score can outweigh."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scheduler.framework.plugin import K, Plugin
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


class Reached(NamedTuple):
    """The level at which a pod is placed."""

    level: str
    annotations: Mapping[str, str]  # for the pod


@dataclass(frozen=True)
class Nearing(Plugin[K]):
    """Its `minds` says which pods' presence moves the levels."""

    def levels(self, key: K, rows: Rows) -> Ints:
        """Each row's, from 0 for the best."""
        raise NotImplementedError

    def waits(self, key: K) -> tuple[float, ...]:
        """How many seconds to hold out for each level but the last."""
        raise NotImplementedError

    def describe(self, key: K, level: int, open_rows: Mask, cluster: Cluster) -> str:
        """What a pod waits for at this level, such as "node n4"."""
        raise NotImplementedError

    def reached(self, pod: Pod, row: int, cluster: Cluster) -> Reached | None:
        """None for a pod that has no levels."""
        raise NotImplementedError

    def ignored(self, pod: Pod, cluster: Cluster) -> str:
        """Which of the pod's wishes count for nothing, and why."""
        raise NotImplementedError


class Nearness(NamedTuple):
    """One pod's levels."""

    plugin: Nearing[Any]
    key: Hashable

    def levels(self, rows: Rows) -> Ints:
        return self.plugin.levels(self.key, rows)

    def are_nearest(self, rows: Rows) -> Mask:
        levels = self.levels(rows)
        nearest: Mask = levels == levels.min(initial=np.iinfo(np.int64).max)
        return nearest
