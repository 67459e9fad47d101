from dataclasses import dataclass

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, ArgumentError, PercentPlugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.plugins.node_resources.weights import (
    CPU_AND_MEMORY,
    ResourceWeight,
    scored_resources,
)
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.one_row import at_most, divisor, truncated
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class NodeResourcesBalancedAllocation(PercentPlugin[Amounts]):
    """Prefers nodes whose resources would be equally full."""

    resources: tuple[ResourceWeight, ...] = CPU_AND_MEMORY

    reads = Reads.AMOUNTS
    takes_numbers = True

    def __post_init__(self) -> None:
        for at, resource in enumerate(self.resources):
            if resource.weight != 1:
                raise ArgumentError(f"resources[{at}].weight", "must be 1")
            if resource in self.resources[:at]:
                raise ArgumentError(f"resources[{at}].name", f"{resource.name!r} is listed twice")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Amounts:
        return pod.requests.amounts

    def score(self, key: Amounts, rows: Rows) -> Ints | None:
        fills, offered, asks_for_any = [], [], 0
        for resource, asked in scored_resources(self.resources, key):
            asks_for_any |= asked
            allocatable = rows.allocatable(resource.name)
            used = at_most(rows.requested(resource.name) + asked, allocatable)
            # Both are rounded to floats first, as upstream does. It is 0 where the node has none.
            fills.append(used * 1.0 / divisor(allocatable))
            offered.append(allocatable > 0)
        if not asks_for_any:
            return None
        if len(fills) == 2:
            deviation = abs(fills[0] - fills[1]) * (offered[0] & offered[1]) / 2
        else:
            deviation = _deviation(np.array(fills), np.array(offered))
        scores: Ints = truncated((1 - deviation) * MAX_SCORE)
        return scores


def _deviation(
    fills: np.typing.NDArray[np.float64], offered: np.typing.NDArray[np.bool_]
) -> np.typing.NDArray[np.float64]:
    """Per row, over the resources that it offers. Sums run in upstream's order, to round alike."""
    count = offered.sum(axis=0)
    divisor = np.maximum(count, 1)
    mean = sum(fills) / divisor
    standard = np.sqrt(sum((fills - mean) ** 2 * offered) / divisor)
    half_range = (fills.max(axis=0) - np.where(offered, fills, 1).min(axis=0)) / 2
    return np.where(count > 2, standard, np.where(count == 2, half_range, 0))
