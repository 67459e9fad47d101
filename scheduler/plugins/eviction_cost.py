from dataclasses import dataclass

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import PATIENCE_SECONDS, Pricing
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.mobility import is_tied

MAX_POINTS = 1_000_000
MAX_CANDIDATES = 100
_LONGEST_GRACE = PATIENCE_SECONDS - 30  # the eviction and the kubelet take time too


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

    def spares(self, victim: Pod, cluster: Cluster) -> bool:
        return (
            victim.grace_seconds > _LONGEST_GRACE
            or is_tied(victim, cluster)
            # A budget's status lags behind evictions, so only sparing all its pods surely keeps it.
            or bool(cluster.objects(DISRUPTION_BUDGET).selecting(victim))
        )

    def price(self, victims: tuple[Pod, ...], cluster: Cluster) -> int:
        leaving = sum(each.terminating or each.key in cluster.evicting for each in victims)
        return self.points_per_victim * (len(victims) - leaving)
