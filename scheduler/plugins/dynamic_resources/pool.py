"""A pool as some nodes see it: the newest of its slices that reach them."""

from collections import Counter
from collections.abc import Container, Iterable
from operator import attrgetter

from scheduler.model.devices.slices import DeviceId, PoolId, ResourceSlice


class Pool:
    __slots__ = ("_places", "duplicate", "id", "is_complete", "slices", "taken")

    def __init__(self, slices: list[ResourceSlice], held: Container[DeviceId]) -> None:
        if len(slices) > 1:
            newest = max(each.generation for each in slices)
            slices = sorted((s for s in slices if s.generation == newest), key=attrgetter("key"))
        self.slices = slices
        self.id = driver, pool = slices[0].pool
        self.is_complete = len(slices) == slices[0].slices_in_pool
        self.taken = [0] * len(slices)  # for each slice, a bit for each device
        self._places: dict[str, tuple[int, int]] | None = None
        names = [device.name for each in slices for device in each.devices]
        self.duplicate = "" if len(set(names)) == len(names) else Counter(names).most_common()[0][0]
        for index, each in enumerate(slices):
            for bit, device in enumerate(each.devices):
                if (driver, pool, device.name) in held:
                    self.taken[index] |= 1 << bit

    def mark(self, device_name: str, is_taken: bool) -> None:
        places = self._places or {
            device.name: (index, bit)
            for index, each in enumerate(self.slices)
            for bit, device in enumerate(each.devices)
        }
        if len(places) > 16:  # thousands of small ones would cost more memory than they save time
            self._places = places
        if device_name in places:
            index, bit = places[device_name]
            self.taken[index] = self.taken[index] & ~(1 << bit) | is_taken << bit


def by_pool(slices: Iterable[ResourceSlice]) -> list[list[ResourceSlice]]:
    pools: dict[PoolId, list[ResourceSlice]] = {}
    for each in slices:
        pools.setdefault(each.pool, []).append(each)
    return [pools[each] for each in sorted(pools)]
