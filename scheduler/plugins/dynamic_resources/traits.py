"""Sorts the devices of a slice by all that one demand can tell of them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from scheduler.model.devices.slices import Device, ResourceSlice
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.selector import Selector
from scheduler.state.lazy import Lazy

T = TypeVar("T")

_MAX_SLICES, _MAX_SORTINGS = 32_768, 1024
_FREE_PASSES = 4  # over the devices, so that a usual claim sees all nodes in its first attempt


class Traits(NamedTuple):
    """Devices with the same traits can stand in for each other."""

    verdicts: tuple[bool | str, ...] = ()  # for each option: selected or not, or an error
    values: tuple[Hashable, ...] = ()  # for each constraint; None where it lacks the attribute
    unsupported: str = ""
    is_taken: bool = False
    # These two stand for no device, but for what is wrong with a pool.
    invalid: str = ""
    incomplete: str = ""


@dataclass(frozen=True, eq=False)
class Sorting:
    """Slices that are alike share one."""

    alike: dict[Traits, int]  # for the traits that matter, a bit for each device that has them


Verdicts = tuple[bool | str, ...]  # for each device of a slice
_Values = tuple[Hashable, ...]
_Facts = tuple[tuple[Verdicts, ...], tuple[_Values, ...], tuple[str, ...]]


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


Judges = Mapping[str, PerSlice[Verdicts]]  # by expression


def judge_of(expression: str, allowance: Allowance) -> PerSlice[Verdicts]:
    selector = Selector(expression)
    shared: Lazy[Verdicts, Verdicts] = Lazy(lambda verdicts: verdicts, _MAX_SORTINGS)
    return PerSlice(lambda source: shared[tuple(selector.judge(source.devices, allowance))])


class Sorter:
    def __init__(self, demand: Demand, judges: Judges, allowance: Allowance) -> None:
        self._demand, self._judges, self._allowance = demand, judges, allowance
        self._sortings: Lazy[_Facts, Sorting] = Lazy(self._sort_facts, _MAX_SORTINGS)
        passes = sum(len(each.checks) or 1 for each in demand.options) + len(demand.attributes)
        self._extra_passes = passes - _FREE_PASSES
        self.exact = PerSlice(lambda source: self._sort(source, tuple))
        # Its values mean nothing beside those of another slice.
        self.numbered = self.exact
        if demand.attributes:
            self.numbered = PerSlice(lambda source: self._sort(source, numbered))

    def _sort(self, source: ResourceSlice, convert: Callable[[list[Hashable]], _Values]) -> Sorting:
        devices = source.devices
        if self._extra_passes > 0:
            self._allowance.spend(self._extra_passes * len(devices) // 2)
        verdicts = tuple([self._judge(option, source) for option in self._demand.options])
        values = tuple(
            convert([d.values[d.fields.index(name)] if name in d.fields else None for d in devices])
            for name in self._demand.attributes
        )
        return self._sortings[verdicts, values, tuple([each.unsupported for each in devices])]

    def _sort_facts(self, facts: _Facts) -> Sorting:
        verdicts, values, unsupported = facts
        alike: dict[Traits, int] = {}
        for place, feature in enumerate(unsupported):
            own = tuple([each[place] for each in verdicts])
            if any(own):
                traits = Traits(own, tuple([each[place] for each in values]), feature)
                alike[traits] = alike.get(traits, 0) | 1 << place
        self._allowance.spend(len(unsupported) * (1 + len(verdicts)))
        return Sorting(alike)

    def _judge(self, option: Option, source: ResourceSlice) -> Verdicts:
        """A selector counts only for the devices that those before it selected."""
        everything: Verdicts = (True,) * len(source.devices)
        so_far = everything
        for check in option.checks:
            if True not in so_far:
                break
            verdicts = self._judges[check.expression](source)
            if verdicts != everything:
                failed = f"{check.origin}: CEL runtime error: "
                so_far = tuple(
                    [
                        old if old is not True else new if type(new) is bool else f"{failed}{new}"
                        for old, new in zip(so_far, verdicts, strict=True)
                    ]
                )
        return so_far


def numbered(values: list[Hashable]) -> _Values:
    """A constraint asks only which values are equal, so nodes with other values can be alike."""
    numbers: dict[Hashable, int | None] = {None: None}
    return tuple([numbers.setdefault(each, len(numbers)) for each in values])
