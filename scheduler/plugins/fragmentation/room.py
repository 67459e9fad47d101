"""How many pods of each sampled shape every node could still take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scheduler.model.requests import PODS, Amounts
from scheduler.plugins.fragmentation.demand import Demand, Need, Shape
from scheduler.plugins.fragmentation.supply import Supply
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

Floats = NDArray[np.float64]
Counts = NDArray[np.float32]  # whole numbers; half the width is twice the speed

_MAX_SLOTS = 100_000
# A shape's count per unit of a resource that it does not ask for. With the least amount that a
# node is taken to have, that comes to over _MAX_SLOTS; with the most, it still fits a float32.
_UNASKED, _NEXT_TO_NOTHING = 1e12, 1e-6
_EXACT_FIT = 1 + 1e-6  # or rounding could make 7.9999 of 8
_MIXER = np.int64(0x2545F4914F6CDD1D)


class Room:
    """Matrices with a column for each row of the cluster. `catch_up` patches those that changed."""

    def __init__(
        self,
        cluster: Cluster,
        supply: Supply,
        resources: Sequence[str],
        shapes: Sequence[Shape],
        needs: Sequence[Need],
    ) -> None:
        self._cluster, self._position = cluster, cluster.log.position
        self.supply, self.resources = supply, resources
        everywhere, capacity = Rows(cluster), cluster.nodes.capacity
        self.per_node = np.array([supply.totals[name] for name in resources]) / cluster.nodes.count
        self.asks = np.array([self.ask(each.amounts) for each in shapes]).reshape(
            -1, len(resources)
        )
        per_unit = np.where(self.asks > 0, _EXACT_FIT / np.maximum(self.asks, 1), _UNASKED)
        self._per_unit = per_unit.T.astype(np.float32)[:, :, None]
        self._allocatable = np.array([everywhere.allocatable(name) for name in resources])
        reaches = [each.reach for each in shapes] + [each.reach for each in needs]
        within = np.array([supply.within[each] for each in reaches], np.bool_).reshape(-1, capacity)
        self._shape_within, self._need_within = within[: len(shapes)], within[len(shapes) :]
        wanted = [[name in each.resources for name in resources] for each in needs]
        self._wanted = np.array(wanted, np.float32).reshape(-1, len(resources))
        self._kinds = _fingerprint(
            supply.devices, *self._allocatable, *(supply.within[each] for each in set(reaches))
        )

        self.free: Floats = np.zeros((len(resources), capacity))
        self.serves: Floats = np.zeros((len(needs), capacity))  # 1 where it can still meet a need
        self.is_empty = np.ones(capacity, np.bool_)
        self.is_empty[list(cluster.pods.tally(Demand).pods_on)] = False
        self._empty_sizes: Ints | None = None  # each resource's, in order
        self._states = np.zeros(capacity, np.int64)
        self._measure(everywhere)
        distinct, spread_out = self.distinct(everywhere.numbers())
        slots = self._slots_on(distinct)
        self.slots: Counts = slots.take(spread_out, axis=1)
        self.total_slots: Floats = np.einsum("sr,r->s", slots, np.bincount(spread_out))

    def ask(self, amounts: Amounts) -> Floats:
        asked = dict(amounts) | {PODS: 1}
        return np.array([asked.get(name, 0) for name in self.resources], np.float64)

    def catch_up(self) -> bool:
        """False if so much has changed that it is better built anew."""
        cluster = self._cluster
        changed = cluster.log.since(self._position, limit=16 + cluster.nodes.capacity // 4)
        self._position = cluster.log.position
        if rows := list(set(changed or ())):
            pods_on = cluster.pods.tally(Demand).pods_on
            are_empty = [row not in pods_on for row in rows]
            if are_empty != self.is_empty[rows].tolist():
                self.is_empty[rows], self._empty_sizes = are_empty, None
            stale = Rows.one(cluster, rows[0]) if len(rows) == 1 else Rows(cluster, np.array(rows))
            self._measure(stale)
            slots = self._slots_on(stale.index)
            self.total_slots += (slots - self.slots[:, stale.index]).sum(axis=1, dtype=np.float64)
            self.slots[:, stale.index] = slots
        return changed is not None

    def distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        """Rows that stand for all of these, and each row's position among them. It sorts nothing.

        States that collide in the table stand for themselves, which costs only time.
        """
        states, own = self._states[rows], np.arange(len(rows))
        cells = (states >> 32) & ((1 << len(rows).bit_length()) - 1)
        table = np.empty(2 * len(rows) + 1, np.int64)
        table[cells] = own
        stand_in = table[cells]
        stand_in = np.where(states[stand_in] == states, stand_in, own)
        kept = np.flatnonzero(stand_in == own)
        own[kept] = np.arange(len(kept))
        return rows[kept], own[stand_in]

    def count_slots(self, free: Floats, at_most: Counts) -> Counts:
        amounts = np.maximum(free, _NEXT_TO_NOTHING).astype(np.float32)
        slots, each = at_most.copy(), np.empty_like(at_most)
        for amount, per_unit in zip(amounts, self._per_unit, strict=True):
            np.minimum(slots, np.multiply(per_unit, amount, out=each), out=slots)
        return np.floor(slots, out=slots)

    def allocatable(self, rows: Ints) -> Ints:
        return self._allocatable.take(rows, axis=1)

    def empty_as_large_as(self, rows: Ints) -> Ints:
        """How many empty nodes are about as large as each of these, in its rarest resource."""
        if self._empty_sizes is None:
            self._empty_sizes = np.sort(self._allocatable[:, self.is_empty & self.supply.is_open])
        sizes = self._empty_sizes
        smaller = map(np.searchsorted, sizes, self.allocatable(rows) * 19 // 20)
        counts: Ints = np.maximum(sizes.shape[1] - np.max(list(smaller), axis=0), 1)
        return counts

    def _measure(self, rows: Rows) -> None:
        at = rows.index
        requested = np.array([rows.requested(name) for name in self.resources])
        free = np.maximum(self._allocatable[:, at] - requested, 0)
        self.free[:, at] = free
        lacking = np.einsum("nr,rc->nc", self._wanted, (free == 0).astype(np.float32))
        self.serves[:, at] = self._need_within[:, at] & (lacking == 0)
        self._states[at] = _fingerprint(self._kinds[at], self.is_empty[at], *free)

    def _slots_on(self, rows: Ints | slice) -> Counts:
        at_most = self._shape_within[:, rows] * np.float32(_MAX_SLOTS)
        return self.count_slots(self.free[:, rows], np.ascontiguousarray(at_most))


def _fingerprint(first: Ints, *others: NDArray[np.int64] | NDArray[np.bool_]) -> Ints:
    """It wraps around on purpose."""
    mixed = first * _MIXER
    for each in others:
        mixed = ((mixed ^ (mixed >> 29)) + each) * _MIXER
    return mixed
