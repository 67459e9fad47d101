from dataclasses import dataclass

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, ArgumentError, PercentPlugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY, Amounts
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.ledger import Ledger
from scheduler.state.rows import Rows

MAX_PERCENT = 100_000


class _Limits:
    """A tally."""

    def __init__(self) -> None:
        self.sums = Ledger(0)

    def add(self, pod: Pod, row: int, sign: int = 1) -> None:
        self.sums.cover(row + 1)
        self.sums.add(row, _limits_of(pod), sign)

    def remove(self, pod: Pod, row: int) -> None:
        self.add(pod, row, -1)


@dataclass(frozen=True)
class LimitRatio(PercentPlugin[Amounts]):
    """Prefers the nodes on which the sum of limits stays within these percentages of the room."""

    cpu_percent: int = 300
    memory_percent: int = 150

    reads = Reads.AMOUNTS

    def __post_init__(self) -> None:
        for field, percent in (("cpu", self.cpu_percent), ("memory", self.memory_percent)):
            if not 1 <= percent <= MAX_PERCENT:
                raise ArgumentError(f"{field}Percent", f"must be from 1 to {MAX_PERCENT}")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Amounts | None:
        # Here, since `score` may run on other threads.
        cluster.pods.tally(_Limits).sums.cover(cluster.nodes.capacity)
        return _limits_of(pod) or None

    def score(self, key: Amounts, rows: Rows) -> Ints:
        """Full marks within the ratio, and from half of them down beyond it."""
        sums, scores = rows.cluster.pods.tally(_Limits).sums.columns, np.full(rows.size, MAX_SCORE)
        for name, amount in key:
            total, allowed = (
                rows.take(sums[name]) + amount,
                rows.allowance(name, self._percent(name)),
            )
            if len(beyond := np.flatnonzero(total > allowed)):
                marks = MAX_SCORE / 2 * allowed[beyond] / total[beyond]
                scores[beyond] = np.minimum(scores[beyond], marks)
        return scores

    def _percent(self, resource: str) -> int:
        return self.cpu_percent if resource == CPU else self.memory_percent


def _limits_of(pod: Pod) -> Amounts:
    both = (CPU, pod.limits.cpu), (MEMORY, pod.limits.memory)
    return tuple([each for each in both if each[1]])
