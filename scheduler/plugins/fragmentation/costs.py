"""What it costs the pods to come if this one takes a node. The unit is one average node."""

import numpy as np

from scheduler.model.requests import Amounts, is_extended
from scheduler.plugins.fragmentation.room import Floats, Room
from scheduler.plugins.fragmentation.supply import BASIC
from scheduler.plugins.fragmentation.survey import Mix
from scheduler.state.arrays import Ints

# Set on shuffles of several traces and on generated mixes; see docs/packing.md.
BALANCE = 1.5
OPENING = 0.5
SCARCITY = 20.0
SMALLNESS = 0.05
LAST_LARGE = 0.2
TIES = 0.001
URGENCY = 4  # how sharply a resource counts less for being less in demand than another

MAX_CANDIDATES = 256
_MAX_PRESSURE = 100.0
_TINY = 1e-30


class Costs:
    """For some rows, whose order has no bearing on the result."""

    def __init__(self, room: Room, mix: Mix, amounts: Amounts, rows: Ints) -> None:
        self._room, self._mix, self._rows = room, mix, rows
        self._ask = room.ask(amounts)
        self._before = room.free.take(rows, axis=1)
        self._after = np.maximum(self._before - self._ask[:, None], 0)
        self._allocatable = room.allocatable(rows)
        demand = mix.totals / room.per_node
        self._demand = demand / max(demand.max(), _TINY)
        # An idle device is a loss even while something else is in more demand.
        is_device = [is_extended(name) for name in room.resources]
        self._worth = np.where(is_device, 1.0, self._demand**URGENCY) / room.per_node

    def total(self) -> Floats:
        costs = self._opening()
        if not self._mix.needs:
            return costs
        costs += BALANCE * self._lost_balance() + SCARCITY * self._scarcity()
        if len(costs) <= MAX_CANDIDATES:
            return costs + self._lost_slots(np.arange(len(costs)))
        # The dearest term to compute is left to the best by the others. The rest come after them.
        best = np.flatnonzero(costs <= np.partition(costs, MAX_CANDIDATES)[MAX_CANDIDATES])
        counted = self._lost_slots(best)
        lost = np.full_like(costs, counted.max())
        lost[best] = counted
        return costs + lost

    def _lost_slots(self, among: Ints) -> Floats:
        """Places for pods of each shape. One is worth more the fewer the cluster has left."""
        room = self._room
        sizes = (room.asks / room.per_node).max(axis=1)
        values = self._mix.pods * (room.asks * self._worth).max(axis=1)
        pressures = values / ((room.total_slots + 1) * sizes) * (room.total_slots > 0)
        weights = pressures / (pressures.sum() + _TINY) * sizes
        before = room.slots.take(self._rows[among], axis=1)
        before -= room.count_slots(self._after.take(among, axis=1), before)
        # Not a matrix product, whose rounding depends on a row's position.
        lost: Floats = np.einsum("s,sr->r", weights.astype(np.float32), before).astype(np.float64)
        return lost

    def _lost_balance(self) -> Floats:
        """Room for the mix as a whole, whose shapes fill each other's gaps."""
        used = self._demand > 0
        scale = 1 / (self._demand * self._room.per_node)[used, None]
        ignored = np.where(self._allocatable[used] > 0, 0.0, 1 / _TINY)
        before, after = (
            (free[used] * scale + ignored).min(axis=0) for free in (self._before, self._after)
        )
        lost: Floats = before - after
        return lost

    def _scarcity(self) -> Floats:
        """The pod's main request, at the price that the needs which a node serves put on it."""
        room, mix = self._room, self._mix
        main = int((self._ask * self._worth).argmax())
        serves = room.serves.take(self._rows, axis=1)
        resource, free, asked = room.resources[main], room.free[main], self._ask[main]
        demand = np.array([group.total(resource) * scale for group, scale in mix.needs])
        supply = (np.einsum("nr,r->n", room.serves, free) + asked) / (free.sum() + asked)
        pressures = np.minimum(demand / (mix.totals[main] + _TINY) / supply, _MAX_PRESSURE)
        price: Floats = np.einsum("n,nr->r", pressures, serves)
        return price * float(asked / room.per_node[main])

    def _opening(self) -> Floats:
        """Favours the fullest used node, then a large empty one that has peers and no devices."""
        room = self._room
        costs: Floats = TIES * (self._after / np.maximum(self._allocatable, 1)).mean(axis=0)
        empty = np.flatnonzero(room.is_empty[self._rows])
        rows = self._rows[empty]
        size = (room.allocatable(rows) / room.per_node[:, None])[: len(BASIC)].mean(axis=0)
        devices = room.supply.devices[rows]
        costs[empty] = (
            OPENING * (1 + devices / (devices + 1))
            + SMALLNESS / (1 + size)
            + LAST_LARGE / room.empty_as_large_as(rows)
        )
        return costs
