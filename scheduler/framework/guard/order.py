"""A user's queue order."""

import math
from dataclasses import dataclass
from numbers import Real

from scheduler.framework.guard.calls import Guarded
from scheduler.framework.plugin import ContractError
from scheduler.framework.queue_order import QueuePlugin, Rank
from scheduler.model.pod import Pod


@dataclass(frozen=True)
class GuardedOrder(Guarded, QueuePlugin):
    inner: QueuePlugin

    def rank(self, pod: Pod) -> Rank:
        return self.calls.make(self._rank, pod)

    def _rank(self, pod: Pod) -> Rank:
        """Only numbers are sure to compare with one another, as the heap needs."""
        rank = self.inner.rank(pod)
        parts = rank if isinstance(rank, tuple) else (rank,)
        if not all(isinstance(part, Real) and not math.isnan(part) for part in parts):
            raise ContractError.wrong("rank", rank, "a number or a tuple of numbers")
        return rank
