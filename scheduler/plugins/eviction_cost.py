from dataclasses import dataclass

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import Pricing
from scheduler.model.pod import Pod

MAX_POINTS = 1_000_000
MAX_CANDIDATES = 100


@dataclass(frozen=True)
class EvictionCost(Pricing):
    """Counts evictable room as feasible, and takes points off a node for each victim."""

    points_per_victim: int = 100
    candidates: int = 16

    def __post_init__(self) -> None:
        if not 1 <= self.points_per_victim <= MAX_POINTS:
            raise ArgumentError("pointsPerVictim", f"must be from 1 to {MAX_POINTS:,}")
        if not 1 <= self.candidates <= MAX_CANDIDATES:
            raise ArgumentError("candidates", f"must be from 1 to {MAX_CANDIDATES}")

    @property
    def rivals(self) -> int:
        return self.candidates

    def price(self, victims: tuple[Pod, ...]) -> int:
        return self.points_per_victim * len(victims)
