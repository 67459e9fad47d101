"""Pools as one demand sees them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from scheduler.model.devices.slices import Device, ResourceSlice
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.pool import Pool
from scheduler.plugins.dynamic_resources.selector import Selector
from scheduler.state.lazy import Lazy

T = TypeVar("T")

_MAX_SLICES, _MAX_SORTINGS = 32_768, 1024


class Traits(NamedTuple):
    """Devices with the same traits can stand in for each other."""

    verdicts: tuple[bool | str, ...] = ()  # for each option: selected or not, or an error
    values: tuple[Hashable, ...] = ()  # for each constraint; None where it lacks the attribute
    unsupported: str = ""
    is_taken: bool = False
    # These two stand for no device, but for what is wrong with a pool.
    invalid: str = ""
    incomplete: str = ""


Offer = tuple[Traits, ...]
Listed = tuple[Traits, ResourceSlice, int]  # with the device's place in its slice
Verdicts = tuple[bool | str, ...]  # of one selector, for each device of a slice


class PerSlice(Generic[T]):
    """Remembers a result for as long as the slice has the same devices."""

    def __init__(self, compute: Callable[[ResourceSlice], T]) -> None:
        self._compute = compute
        self._known: dict[str, tuple[tuple[Device, ...], T]] = {}

    def __call__(self, source: ResourceSlice) -> T:
        known = self._known.get(source.key)
        if known is None or known[0] is not source.devices:
            if len(self._known) >= _MAX_SLICES:
                self._known.clear()
            known = self._known[source.key] = source.devices, self._compute(source)
        return known[1]


def judge_of(expression: str, allowance: Allowance) -> PerSlice[Verdicts]:
    selector = Selector(expression)
    shared: Lazy[Verdicts, Verdicts] = Lazy(lambda verdicts: verdicts, _MAX_SORTINGS)
    return PerSlice(lambda source: shared[tuple(selector.judge(source.devices, allowance))])


_Sorting = list[tuple[Traits, int]]  # each with a bit for every device that has them
_Facts = tuple[tuple[Verdicts, ...], tuple[tuple[Hashable, ...], ...], tuple[str, ...]]


class Offers:
    def __init__(self, demand: Demand, judges: Mapping[str, PerSlice[Verdicts]]) -> None:
        self._demand = demand
        self._judges = judges
        self._sorted = PerSlice(self._sort)
        self._sortings: Lazy[_Facts, _Sorting] = Lazy(self._sort_facts, _MAX_SORTINGS)

    def of(self, pools: Iterable[Pool]) -> Offer:
        return tuple([each[0] for pool in pools for each in self.listed(pool)])

    def listed(self, pool: Pool) -> list[Listed]:
        """The devices that matter, in order. Of those that are alike, only as many as can be used.

        So an offer stays the same while a large pool is being used up.
        """
        demand = self._demand
        if pool.duplicate:
            text = f"pool {'/'.join(pool.id)} is invalid: duplicate device name {pool.duplicate}"
            return [(Traits(invalid=text), pool.slices[0], 0)]
        if demand.wants_all and not pool.is_complete:
            return [(Traits(incomplete="/".join(pool.id)), pool.slices[0], 0)]
        sees_taken = demand.wants_all or demand.wants_admin
        listed: list[Listed] = []
        room: dict[Traits, int] = {}
        for source, taken in zip(pool.slices, pool.taken, strict=True):
            found = []
            for traits, alike in self._sorted(source):
                parts = [(traits, alike & ~taken)]
                if sees_taken and alike & taken:
                    parts.append((traits._replace(is_taken=True), alike & taken))
                for each, part in parts:
                    bits, left = part, room.get(each, demand.most) if part else 0
                    while bits and (left > 0 or demand.wants_all):
                        found.append(((bits & -bits).bit_length() - 1, each))
                        bits &= bits - 1
                        room[each] = left = left - 1
            if found:
                listed += [(traits, source, place) for place, traits in sorted(found)]
        return listed

    def _sort(self, source: ResourceSlice) -> _Sorting:
        devices = source.devices
        verdicts = tuple([self._judge(option, source) for option in self._demand.options])
        values = tuple(
            tuple([d.values[d.fields.index(field)] if field in d.fields else None for d in devices])
            for field in self._demand.attributes
        )
        return self._sortings[verdicts, values, tuple([each.unsupported for each in devices])]

    def _sort_facts(self, facts: _Facts) -> _Sorting:
        verdicts, values, unsupported = facts
        alike: dict[Traits, int] = {}
        for place, feature in enumerate(unsupported):
            own = tuple([each[place] for each in verdicts])
            if any(own):
                traits = Traits(own, tuple([each[place] for each in values]), feature)
                alike[traits] = alike.get(traits, 0) | 1 << place
        return list(alike.items())

    def _judge(self, option: Option, source: ResourceSlice) -> Verdicts:
        """A selector counts only for the devices that those before it selected."""
        everything: Verdicts = (True,) * len(source.devices)
        so_far = everything
        for test in option.tests:
            if True not in so_far:
                break
            verdicts = self._judges[test.expression](source)
            if verdicts != everything:
                failed = f"{test.origin}: CEL runtime error: "
                so_far = tuple(
                    [
                        old if old is not True else new if type(new) is bool else f"{failed}{new}"
                        for old, new in zip(so_far, verdicts, strict=True)
                    ]
                )
        return so_far
