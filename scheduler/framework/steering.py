"""Contracts for plugins that neither filter nor score, but steer what is done with the results."""

from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from scheduler.framework.policy import Policy
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

PATIENCE_SECONDS = 120.0  # for victims to leave, of a pod that has room elsewhere


@dataclass(frozen=True)
class Steering(Policy):
    works_as_extender: ClassVar[bool] = True


@dataclass(frozen=True)
class Shortlisting(Steering):
    def shortlist(self, rows: Rows, totals: NDArray[Any], lots: NDArray[Any]) -> Mask:
        """The rows to draw the winner from. `lots` break ties, and have no bearing on that draw."""
        raise NotImplementedError


@dataclass(frozen=True)
class Sparing(Steering):
    def evicts_below(self, priority: int) -> int:
        """A preemptor of this priority may evict only pods under the result."""
        raise NotImplementedError


@dataclass(frozen=True)
class Pricing(Steering):
    """Lets nodes that need evictions compete with those that have room."""

    works_as_extender = False

    @property
    def rivals(self) -> int:
        """How many full nodes compete."""
        raise NotImplementedError

    def spares(self, victim: Pod, cluster: Cluster) -> bool:
        """Whether no gain is worth its eviction."""
        raise NotImplementedError

    def price(self, victims: tuple[Pod, ...], cluster: Cluster) -> int:
        """In points of a score of weight 1."""
        raise NotImplementedError


@dataclass(frozen=True)
class Retrying(Steering):
    works_as_extender = False

    def tries_another_node(self, failures: int) -> bool:
        """Whether to go on at once, after reservations or binds have failed on so many nodes."""
        raise NotImplementedError
