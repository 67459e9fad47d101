from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from scheduler.framework.fullness import counted_as
from scheduler.framework.plugin import MAX_SCORE, PercentPlugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.ledger import Ledger
from scheduler.state.rows import Rows


class _Production:
    """A tally of what production pods request."""

    lowest: ClassVar[int]

    def __init__(self) -> None:
        self.pods = 0
        self.requested = Ledger(0)

    def add(self, pod: Pod, row: int, sign: int = 1) -> None:
        if pod.priority >= self.lowest:
            self.requested.cover(row + 1)
            self.pods += sign
            self.requested.add(row, pod.requests.charges, sign)

    def remove(self, pod: Pod, row: int) -> None:
        self.add(pod, row, -1)


@cache
def _production_from(priority: int) -> type[_Production]:
    """A cluster keeps one tally per type, and profiles may draw the line differently."""

    class Production(_Production):
        lowest = priority

    return Production


@dataclass(frozen=True)
class PriorityMix(PercentPlugin[bool]):
    """Keeps production pods apart and puts others beside them, so that production can burst."""

    production_priority: int = 1_000_000

    reads = Reads.PODS

    def key(self, pod: Pod, cluster: Cluster, now: float) -> bool | None:
        """Whether the pod is production."""
        production = self._tally(cluster)
        production.requested.cover(cluster.nodes.capacity)  # `score` may run on other threads
        if production.pods in (0, len(cluster.pods.by_key)):
            return None  # there is nothing to mix
        return pod.priority >= self.production_priority

    def score(self, key: bool, rows: Rows) -> Ints:
        columns = self._tally(rows.cluster).requested.columns
        cpu, memory = (
            rows.take(columns[counted_as(name)]) / np.maximum(rows.allocatable(name), 1)
            for name in (CPU, MEMORY)
        )
        taken: Ints = (MAX_SCORE * np.minimum(np.maximum(cpu, memory), 1)).astype(np.int64)
        return MAX_SCORE - taken if key else taken

    def _tally(self, cluster: Cluster) -> _Production:
        return cluster.pods.tally(_production_from(self.production_priority))
