"""Pools as one demand sees them."""

from collections.abc import Sequence

from scheduler.model.devices.slices import ResourceSlice
from scheduler.plugins.dynamic_resources.demand import Demand
from scheduler.plugins.dynamic_resources.pool import Pool
from scheduler.plugins.dynamic_resources.traits import Sorter, Sorting, Traits
from scheduler.state.lazy import Lazy

Offer = tuple[Traits, ...]
Listed = tuple[Traits, ResourceSlice, int]  # with the device's place in its slice

_MAX_OFFERS = 2048


class Offers:
    def __init__(self, demand: Demand, sorter: Sorter) -> None:
        self._demand, self._sorter = demand, sorter
        self._of_slice: Lazy[tuple[Sorting, int], Offer] = Lazy(
            lambda key: tuple([traits for _, traits in self._usable(*key, {})]), _MAX_OFFERS
        )

    def of(self, pools: Sequence[Pool], *, are_all: bool = False) -> Offer:
        """With `are_all`, the offer will not be joined to another."""
        if not any(map(self._flaw, pools)):
            sort = self._sorter.numbered if are_all else self._sorter.exact
            sortings = [
                (sorting, taken)
                for pool in pools
                for source, taken in zip(pool.slices, pool.taken, strict=True)
                if (sorting := sort(source)).alike
            ]
            if len(sortings) <= 1:  # as on most nodes
                return self._of_slice[sortings[0]] if sortings else ()
        return tuple([each[0] for pool in pools for each in self.listed(pool)])

    def listed(self, pool: Pool) -> list[Listed]:
        if flaw := self._flaw(pool):
            return [(flaw, pool.slices[0], 0)]
        room: dict[Traits, int] = {}
        return [
            (traits, source, place)
            for source, taken in zip(pool.slices, pool.taken, strict=True)
            for place, traits in self._usable(self._sorter.exact(source), taken, room)
        ]

    def _flaw(self, pool: Pool) -> Traits | None:
        if pool.duplicate:
            name = "/".join(pool.id)
            return Traits(invalid=f"pool {name} is invalid: duplicate device name {pool.duplicate}")
        if self._demand.wants_all and not pool.is_complete:
            return Traits(incomplete="/".join(pool.id))
        return None

    def _usable(
        self, sorting: Sorting, taken: int, room: dict[Traits, int]
    ) -> list[tuple[int, Traits]]:
        """The devices that matter, in order. Of those that are alike, only as many as can be used.

        So an offer stays the same while a large pool is being used up.
        """
        demand, found = self._demand, []
        for traits, alike in sorting.alike.items():
            parts = [(traits, alike & ~taken)]
            if alike & taken and (demand.wants_all or demand.wants_admin):
                parts.append((traits._replace(is_taken=True), alike & taken))
            for each, part in parts:
                bits, left = part, room.get(each, demand.most) if part else 0
                while bits and (left > 0 or demand.wants_all):
                    found.append(((bits & -bits).bit_length() - 1, each))
                    bits &= bits - 1
                    room[each] = left = left - 1
        return sorted(found)
