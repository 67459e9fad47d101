from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from scheduler.framework.change import Awaited, Change, Changed, Standing
from scheduler.framework.plugin import ArgumentError, PercentPlugin, Reason, Shortfall
from scheduler.model.kinds import SERVICE
from scheduler.model.labels import HOSTNAME, ZONE, is_label_key
from scheduler.model.pod import Pod
from scheduler.model.spread import Spread, TopologySpreadConstraint, compile_spread
from scheduler.plugins.pod_topology_spread.constraints import (
    OWNER_KINDS,
    Key,
    default_selector,
    own_selector,
    resolve,
)
from scheduler.plugins.pod_topology_spread.counts import Domains
from scheduler.plugins.pod_topology_spread.scores import spread_scores
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

SKEWED = Reason("node(s) didn't match pod topology spread constraints", evicting_helps=True)
UNLABELLED = Reason(
    f"{SKEWED.text} (missing required label)", lifted_by=Changed.NODE | Changed.OBJECT
)

_SYSTEM_DEFAULTS = (
    TopologySpreadConstraint(3, HOSTNAME, "ScheduleAnyway"),
    TopologySpreadConstraint(5, ZONE, "ScheduleAnyway"),
)


@dataclass(frozen=True)
class PodTopologySpread(PercentPlugin[Key]):
    """Applies a pod's `topologySpreadConstraints`, or the defaults if it has none."""

    default_constraints: tuple[TopologySpreadConstraint, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"

    is_rechecked = False  # a new domain must not strand a pod whose volume is made
    watches = (SERVICE, *OWNER_KINDS.values())

    def __post_init__(self) -> None:
        if self.default_constraints and self.defaulting_type != "List":
            raise ArgumentError("defaultingType", "must be List when defaultConstraints are given")
        seen = set()
        for at, constraint in enumerate(self.default_constraints):
            path = f"defaultConstraints[{at}]"
            if constraint.max_skew <= 0:
                raise ArgumentError(f"{path}.maxSkew", "must be above 0")
            if not is_label_key(constraint.topology_key):
                raise ArgumentError(f"{path}.topologyKey", "must be a label key")
            if constraint.label_selector is not None:
                problem = "must not be set: it comes from each pod's Services and controller"
                raise ArgumentError(f"{path}.labelSelector", problem)
            if (pair := (constraint.topology_key, constraint.when_unsatisfiable)) in seen:
                raise ArgumentError(path, "repeats an earlier topologyKey and whenUnsatisfiable")
            seen.add(pair)

    @cached_property
    def _defaults(self) -> tuple[Spread, ...]:
        sources = _SYSTEM_DEFAULTS if self.defaulting_type == "System" else self.default_constraints
        return tuple(compile_spread(source, []) for source in sources)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        if pod.spread:
            spreads = [(spread, own_selector(spread, pod)) for spread in pod.spread]
        elif self._defaults and (selector := default_selector(pod, cluster)):
            spreads = [(spread, selector) for spread in self._defaults]
        else:
            return None
        # The system defaults also serve clusters that have no zones.
        needs_labels = bool(pod.spread) or self.defaulting_type == "List"
        return resolve(spreads, pod, needs_labels=needs_labels)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        refused = None  # the first constraint to fail gives the reason
        for constraint in key.required:
            domains = Domains.of(constraint, rows.cluster)
            unlabelled, skewed = rows.take(domains.unlabelled), domains.skewed(constraint, rows)
            if refused is not None:
                unlabelled, skewed = unlabelled > refused, skewed > refused
            yield UNLABELLED, unlabelled
            yield SKEWED, skewed
            if constraint is not key.required[-1]:
                refused = unlabelled | skewed | (False if refused is None else refused)

    def score(self, key: Key, rows: Rows) -> Ints | None:
        return spread_scores(key.preferred, rows) if key.preferred else None

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        for constraint in key.required:
            by_domain = Domains.of(constraint, rows.cluster).excess(constraint)
            excess = by_domain[rows.codes(constraint.topology_key)]
            yield Shortfall(excess, rows.cluster.matcher.matching(constraint.pods))

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return any(cluster.matcher.matches(each.pods, other) for each in key.required)

    def awaits(self, key: Key) -> Awaited:
        return Awaited(tuple([each.pods for each in key.required]))

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.pod is not None:
            return self.minds(key, change.pod, change.cluster)
        if change.what is Changed.OBJECT:  # they give selectors only to the defaults
            return any(each.required for each in self._defaults)
        return any(
            change.relabels(each.nodes.labels_read())
            or (each.nodes.tolerations is not None and change.old.taints != change.new.taints)
            for each in key.required
        )
