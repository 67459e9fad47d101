from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.fullness import MAX_RESOURCES, check_resources
from scheduler.framework.label_args import check_label_key
from scheduler.framework.plugin import MAX_SCORE, ArgumentError, PercentPlugin
from scheduler.model.requests import CPU, MEMORY, STORAGE
from scheduler.plugins.pools.pool import POOL_LABEL, check_pools
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

MAX_MULTIPLIER = 1_000_000


@dataclass(frozen=True)
class Weigher:
    name: str
    multiplier: float = 1.0

    def __post_init__(self) -> None:
        if not abs(self.multiplier) <= MAX_MULTIPLIER:
            raise ArgumentError("multiplier", f"must be from -{MAX_MULTIPLIER} to {MAX_MULTIPLIER}")


@dataclass(frozen=True)
class PoolWeighers:
    name: str
    resources: tuple[Weigher, ...]

    def __post_init__(self) -> None:
        check_resources([each.name for each in self.resources])


@dataclass(frozen=True)
class FreeResources(PercentPlugin[tuple[()]]):
    """Weighs what is free in absolute amounts, each against the most that a feasible node has."""

    resources: tuple[Weigher, ...] = ()  # laid over CPU, memory and disk at 1
    pool_label: str = POOL_LABEL
    pools: tuple[PoolWeighers, ...] = ()

    def __post_init__(self) -> None:
        check_resources([each.name for each in self.resources])
        check_label_key("poolLabel", self.pool_label)
        check_pools("pools", [pool.name for pool in self.pools])
        if len(self._table[0]) > MAX_RESOURCES:
            field = "pools" if self.pools else "resources"
            raise ArgumentError(field, f"more than the limit of {MAX_RESOURCES} resources in all")

    def score(self, key: tuple[()], rows: Rows) -> Ints:
        resources, points, base = self._table
        line = rows.map(self.pool_label, lambda pool: self._lines.get(pool, 0)) if self.pools else 0
        total = np.full(rows.size, base)
        for resource, by_line in zip(resources, points.T, strict=True):
            free = np.maximum(rows.allocatable(resource) - rows.requested(resource), 0)
            if most := free.max(initial=0):
                total += free * (by_line[line] / most)
        scores: Ints = np.rint(total).astype(np.int64)
        return scores

    @cached_property
    def _lines(self) -> dict[str, int]:
        return {pool.name: line for line, pool in enumerate(self.pools, 1)}

    @cached_property
    def _table(self) -> tuple[list[str], NDArray[Any], float]:
        """The resources, their points by pool, and what to add so that sums run from 0 to 100.

        The scale is fixed: to stretch the sums would make much of nodes that are nearly alike.
        """
        common = dict.fromkeys((CPU, MEMORY, STORAGE), 1.0) | _by_name(self.resources)
        lines = [common, *(common | _by_name(pool.resources) for pool in self.pools)]
        resources = list({name: None for line in lines for name in line if line[name]})
        table = np.array([[line.get(name, 0.0) for name in resources] for line in lines])
        least, most = table.clip(max=0).sum(axis=1).min(), table.clip(min=0).sum(axis=1).max()
        span = (most - least) or 1
        return resources, table / span * MAX_SCORE, float(-least / span * MAX_SCORE)


def _by_name(resources: tuple[Weigher, ...]) -> dict[str, float]:
    return {each.name: each.multiplier for each in resources}
