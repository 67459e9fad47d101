"""Upstream's args that cannot change one of Berth's decisions. They are checked, then set aside."""

from dataclasses import dataclass
from typing import ClassVar

from scheduler.config.schema import Count, Percentage
from scheduler.framework.plugin import ArgumentError
from scheduler.plugins.node_resources.strategy import ShapePoint


@dataclass(frozen=True)
class UnusedArgs:
    why: ClassVar[str] = ""


@dataclass(frozen=True)
class CandidateLimits(UnusedArgs):
    why: ClassVar[str] = "Berth considers every node for preemption"

    min_candidate_nodes_percentage: Percentage = 10
    min_candidate_nodes_absolute: Count = 100

    def __post_init__(self) -> None:
        if not self.min_candidate_nodes_percentage and not self.min_candidate_nodes_absolute:
            raise ArgumentError(
                "minCandidateNodesAbsolute", "cannot be 0 when minCandidateNodesPercentage is 0"
            )


@dataclass(frozen=True)
class CapacityShape(UnusedArgs):
    why: ClassVar[str] = "Berth does not score nodes by storage capacity"

    shape: tuple[ShapePoint, ...] = ()
