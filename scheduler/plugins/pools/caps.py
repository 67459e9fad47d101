from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.label_args import check_label_key
from scheduler.framework.pacing import Pacing
from scheduler.framework.plugin import ArgumentError, Hold, Reads, Reason, Shortfall
from scheduler.framework.remembering import ReadsHistory
from scheduler.model.node_pods import is_daemon
from scheduler.model.pod import SYSTEM_CRITICAL, Pod
from scheduler.model.requests import PODS
from scheduler.plugins.pools.pool import POOL_LABEL, check_pools
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import STARTING, Cluster
from scheduler.state.rows import Rows

MAX_CAP = 1_000_000
_NO_CAP = 2**31
_GRACE = 30.0

FULL = Reason(
    "node(s) were at their cap on pods",
    evicting_helps=True,
    lifted_by=Changed.NODE | Changed.POD_LEFT,
)
BUSY = Reason(
    "node(s) were at their cap on starting pods", lifted_by=Changed.NODE | Changed.START_ENDED
)


class Key(NamedTuple):
    is_paced: bool


@dataclass(frozen=True)
class PoolCaps:
    name: str
    max_pods: int | None = None
    max_starting: int | None = None

    def __post_init__(self) -> None:
        _check_caps(self.max_pods, self.max_starting)


@dataclass(frozen=True)
class PodCaps(Pacing[Key], ReadsHistory):
    """Caps the pods on a node, and those of them that are still starting. 0 is no cap."""

    max_pods: int = 0  # the kubelet has its own
    max_starting: int = 8
    pool_label: str = POOL_LABEL
    pools: tuple[PoolCaps, ...] = ()

    reads = Reads.AMOUNTS

    def __post_init__(self) -> None:
        _check_caps(self.max_pods, self.max_starting)
        check_label_key("poolLabel", self.pool_label)
        check_pools("pools", [pool.name for pool in self.pools])

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        if is_daemon(pod):
            return None
        if pod.priority >= SYSTEM_CRITICAL:
            return Key(is_paced=False)
        may_be_reached = len(cluster.starting) >= min(self._caps[STARTING].values())
        # A pod that is checked again before its bind has had its turn.
        return Key(may_be_reached and pod.key not in cluster.starting)

    def unpaced(self, key: Key) -> Key:
        return Key(is_paced=False)

    def pause(self, row: int, cluster: Cluster) -> Hold:
        cap = self.caps(STARTING, Rows.one(cluster, row))[0]
        return Hold(
            "waiting for other pods to start: each node with room is at its cap on starting pods"
            f" ({cap} on {cluster.nodes.names[row]})",
            grace=_GRACE,
        )

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        for shortfall in self.shortfalls(key, rows):
            yield FULL, shortfall.amount > 0
        if key.is_paced:
            yield BUSY, self._is_busy(rows)

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        if min(self._caps[PODS].values()) < _NO_CAP:
            yield Shortfall(rows.requested(PODS) + 1 - self.caps(PODS, rows), PODS)

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.what is not Changed.START_ENDED:
            return True
        return not self._is_busy(Rows.one(change.cluster, change.row))[0]

    def caps(self, counted: str, rows: Rows) -> Ints:
        """On PODS or on STARTING."""
        by_pool = self._caps[counted]
        if len(by_pool) == 1:
            return np.full(rows.size, by_pool[None])
        return rows.map(self.pool_label, lambda pool: by_pool.get(pool, by_pool[None]))

    def _is_busy(self, rows: Rows) -> Mask:
        return rows.requested(STARTING) >= self.caps(STARTING, rows)

    @cached_property
    def _caps(self) -> dict[str, dict[str | None, int]]:
        """By pool, with None for all other nodes."""
        given: dict[str, dict[str | None, int | None]] = {
            PODS: {None: self.max_pods, **{p.name: p.max_pods for p in self.pools}},
            STARTING: {None: self.max_starting, **{p.name: p.max_starting for p in self.pools}},
        }
        return {
            counted: {pool: cap or _NO_CAP for pool, cap in caps.items() if cap is not None}
            for counted, caps in given.items()
        }


def _check_caps(max_pods: int | None, max_starting: int | None) -> None:
    for field, cap in (("maxPods", max_pods), ("maxStarting", max_starting)):
        if cap is not None and not 0 <= cap <= MAX_CAP:
            raise ArgumentError(field, f"must be from 1 to {MAX_CAP}, or 0 for no cap")
