"""The three ways to turn a node's fill into a score, in upstream's integer arithmetic."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, ArgumentError
from scheduler.model.requests import PODS, SCORED_AS, Amounts
from scheduler.plugins.node_resources.weights import (
    CPU_AND_MEMORY,
    ResourceWeight,
    scored_resources,
)
from scheduler.state.arrays import Ints
from scheduler.state.one_row import at_most, divisor
from scheduler.state.rows import Rows

_MAX_SHAPE_SCORE = 10


@dataclass(frozen=True)
class ShapePoint:
    utilization: int = 0
    score: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.utilization <= 100:
            raise ArgumentError("utilization", "must be from 0 to 100")
        if not 0 <= self.score <= _MAX_SHAPE_SCORE:
            raise ArgumentError("score", f"must be from 0 to {_MAX_SHAPE_SCORE}")


@dataclass(frozen=True)
class Ratio:
    shape: tuple[ShapePoint, ...] = ()

    def __post_init__(self) -> None:
        if not self.shape:
            raise ArgumentError("shape", "needs at least one point")
        for at, (before, point) in enumerate(pairwise(self.shape), 1):
            if point.utilization <= before.utilization:
                raise ArgumentError(f"shape[{at}].utilization", "must be above the one before it")

    @cached_property
    def by_utilization(self) -> Ints:
        scale = MAX_SCORE // _MAX_SHAPE_SCORE
        table = np.full(101, self.shape[-1].score * scale, np.int64)
        table[: self.shape[0].utilization] = self.shape[0].score * scale
        for low, high in pairwise(self.shape):
            width, rise = high.utilization - low.utilization, (high.score - low.score) * scale
            steps = np.sign(rise) * (abs(rise) * np.arange(width) // width)  # toward zero
            table[low.utilization : high.utilization] = low.score * scale + steps
        return table


@dataclass(frozen=True)
class ScoringStrategy:
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: tuple[ResourceWeight, ...] = CPU_AND_MEMORY
    requested_to_capacity_ratio: Ratio | None = None

    def __post_init__(self) -> None:
        for at, resource in enumerate(self.resources):
            if not 1 <= resource.weight <= 100:
                raise ArgumentError(f"resources[{at}].weight", "must be from 1 to 100")
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            raise ArgumentError("requestedToCapacityRatio", f"is needed for type {self.type}")

    def score(self, requests: Amounts, rows: Rows) -> Ints:
        ratio = (
            self.requested_to_capacity_ratio if self.type == "RequestedToCapacityRatio" else None
        )
        total: Any = rows.allocatable(PODS) * 0
        weights = total
        for resource, asked in scored_resources(self.resources, requests):
            allocatable = rows.allocatable(resource.name)
            used = rows.requested(SCORED_AS.get(resource.name, resource.name)) + asked
            used = at_most(used, allocatable)
            share = allocatable - used if self.type == "LeastAllocated" else used
            scores = share * MAX_SCORE // divisor(allocatable)
            counts = allocatable > 0
            if ratio is not None:
                scores = ratio.by_utilization[scores] * counts
                counts = scores > 0
            if resource.weight == 1:
                total, weights = total + scores, weights + counts
            else:
                total = total + scores * resource.weight
                weights = weights + counts * resource.weight
        weights = divisor(weights)
        # Only this strategy rounds its average to the nearest integer.
        mean: Ints = total // weights if ratio is None else (2 * total + weights) // (2 * weights)
        return mean
