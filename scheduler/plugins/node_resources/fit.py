from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from scheduler.framework.change import Awaited, Change, Changed, Standing
from scheduler.framework.plugin import ArgumentError, PercentPlugin, Reads, Reason, Shortfall
from scheduler.model.labels import is_label_key
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Amounts, Requests, is_extended
from scheduler.plugins.node_resources.strategy import ScoringStrategy
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_FREED = Changed.NODE | Changed.POD_LEFT
TOO_MANY_PODS = Reason("Too many pods", evicting_helps=True, lifted_by=_FREED)


@lru_cache(maxsize=256)
def _insufficient(resource: str) -> tuple[Reason, Reason]:
    """For a node that is too full, and for one that is too small."""
    text = f"Insufficient {resource}"
    return Reason(text, True, _FREED), Reason(text, False, Changed.NODE)


@dataclass(frozen=True)
class NodeResourcesFit(PercentPlugin[Requests]):
    """Refuses nodes without room for the pod's requests, and scores by how full they would be."""

    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    scoring_strategy: ScoringStrategy = ScoringStrategy("LeastAllocated")  # noqa: RUF009 (frozen)

    reads = Reads.AMOUNTS
    takes_numbers = True

    def __post_init__(self) -> None:
        for at, name in enumerate(self.ignored_resources):
            if not is_label_key(name):
                raise ArgumentError(f"ignoredResources[{at}]", f"{name!r} is not a resource name")
        for at, group in enumerate(self.ignored_resource_groups):
            if "/" in group or not is_label_key(group):
                problem = f"{group!r} is not the part of a resource name before its slash"
                raise ArgumentError(f"ignoredResourceGroups[{at}]", problem)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Requests:
        return pod.requests

    def filter(self, key: Requests, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        yield TOO_MANY_PODS, rows.requested(PODS) >= rows.allocatable(PODS)
        for resource, asked in self._checked(key):
            spare = rows.allocatable(resource) - asked
            too_full, too_small = _insufficient(resource)
            small = spare < 0
            yield too_small, small
            yield too_full, (rows.requested(resource) > spare) ^ small

    def score(self, key: Requests, rows: Rows) -> Ints:
        return self.scoring_strategy.score(key.scored, rows)

    def shortfalls(self, key: Requests, rows: Rows) -> Iterator[Shortfall]:
        for resource, asked in (*self._checked(key), (PODS, 1)):
            yield Shortfall(rows.requested(resource) + asked - rows.allocatable(resource), resource)

    def wakes(self, key: Requests, change: Change, standing: Standing) -> bool:
        if change.pod is None:
            return True
        for resource, asked in self._checked(key):
            if asked > change.room(resource, standing):
                return False
        return change.room(PODS, standing) > 0

    def awaits(self, key: Requests) -> Awaited:
        return Awaited(room=(*self._checked(key), (PODS, 1)))

    def _checked(self, key: Requests) -> Amounts:
        if not self.ignored_resources and not self.ignored_resource_groups:
            return key.amounts
        return tuple(each for each in key.amounts if not self._ignores(each[0]))

    def _ignores(self, resource: str) -> bool:
        return is_extended(resource) and (
            resource in self.ignored_resources
            or resource.partition("/")[0] in self.ignored_resource_groups
        )
