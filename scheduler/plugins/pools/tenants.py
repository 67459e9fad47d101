from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from scheduler.framework.change import Changed
from scheduler.framework.label_args import check_label_key
from scheduler.framework.plugin import ArgumentError, Hold, Plugin, Reads, Reason
from scheduler.model.kind import Ref
from scheduler.model.kinds import NAMESPACE
from scheduler.model.labels import is_label_key
from scheduler.model.pod import Pod
from scheduler.plugins.pools.pool import POOL_LABEL, check_pools, problem_with
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

POOLS_ANNOTATION = "berth.dev/pools"

OUTSIDE = Reason("node(s) were outside the pools of the pod's namespace", lifted_by=Changed.NODE)
RESERVED = Reason("node(s) were in a pool reserved for other namespaces", lifted_by=Changed.NODE)

Key = tuple[str, ...]  # the tenant's pools; none for a tenant that is not confined


@dataclass(frozen=True)
class TenantPools(Plugin[Key]):
    """Confines a namespace's pods to its pools. Of a pod it reads only the namespace."""

    pool_label: str = POOL_LABEL
    reserved_pools: tuple[str, ...] = ()
    require_pool: bool = False
    exempt_namespaces: tuple[str, ...] = ("kube-system",)

    watches = (NAMESPACE,)
    reads = Reads.NODE

    def __post_init__(self) -> None:
        check_label_key("poolLabel", self.pool_label)
        check_pools("reservedPools", self.reserved_pools)
        for index, name in enumerate(self.exempt_namespaces):
            if not is_label_key(name) or name != name.lower() or set(name) & set("./_"):
                problem = f"{name[:80]!r} is not the name of a namespace"
                raise ArgumentError(f"exemptNamespaces[{index}]", problem)

    def uses(self, pod: Pod, cluster: Cluster) -> list[Ref]:
        return [(NAMESPACE, pod.namespace)]

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        name = pod.namespace
        if name in self.exempt_namespaces:
            return None
        if (namespace := cluster.get(NAMESPACE, name)) is None:
            return Hold(f"Berth has not seen the namespace {name}, which says what pools it has")
        if (text := namespace.annotations.get(POOLS_ANNOTATION)) is None:
            if self.require_pool:
                return Hold(
                    f"the namespace {name} needs a pool, in its annotation {POOLS_ANNOTATION}"
                )
            return () if self.reserved_pools else None
        pools, problem = _parse(text)
        if problem:
            what = f"the annotation {POOLS_ANNOTATION} of the namespace {name}"
            return Hold(f"{what} is malformed: {problem}")
        return pools

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        if key:
            yield OUTSIDE, rows.map(self.pool_label, key.__contains__) == 0
        else:
            yield RESERVED, rows.map(self.pool_label, self.reserved_pools.__contains__) != 0


@lru_cache(maxsize=256)
def _parse(text: str) -> tuple[Key, str]:
    pools = tuple(sorted({name.strip() for name in text.split(",")} - {""}))
    return pools, problem_with(pools) if pools else "it names no pool"
