"""The contract for the order in which pods are tried."""

from dataclasses import dataclass
from typing import Protocol

from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


@dataclass(eq=False, slots=True)
class Unit:
    """What is scheduled in one attempt."""

    pod: Pod
    arrival: int  # counts up, and stays the same over retries


class QueueOrder(Protocol):
    """A container rather than a comparison, since an order may change with every placement."""

    def push(self, unit: Unit) -> None: ...

    def discard(self, unit: Unit) -> None: ...

    def first(self, cluster: Cluster) -> Unit | None:
        """The unit to try next. It stays in until it is discarded."""
