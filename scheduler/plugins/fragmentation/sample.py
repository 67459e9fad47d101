"""A few groups of pods that stand for all, however many distinct ones there are.

This is priority sampling: a group's rank is its demand divided by a lot drawn from its key. Large
groups are always in, small ones by luck, and the order of past events has no bearing on which.
"""

from bisect import bisect_left, insort
from collections.abc import Hashable, Mapping
from hashlib import blake2b
from typing import Generic, TypeVar

import msgspec

from scheduler.model.requests import PODS, Amounts

K = TypeVar("K", bound=Hashable)

_LOT_BYTES = 6
_SORT_ABOVE = 256  # changed groups


class Group(Generic[K]):
    """Pods with one key, which all ask for the same resources."""

    __slots__ = ("amounts", "count", "key", "lot", "rank", "sums")

    def __init__(self, key: K, amounts: Amounts) -> None:
        digest = blake2b(msgspec.json.encode(key), digest_size=_LOT_BYTES).digest()
        self.key = key
        self.amounts = amounts  # of any one of them
        self.lot = (int.from_bytes(digest) + 1) / 256**_LOT_BYTES
        self.count = 0
        self.sums = [0] * len(amounts)
        self.rank = 0.0  # negative once ranked, so that the first comes first

    def total(self, resource: str) -> int:
        for at, (name, _) in enumerate(self.amounts):
            if name == resource:
                return self.sums[at]
        return self.count if resource == PODS else 0


def _place(group: Group[K]) -> tuple[float, float]:
    return group.rank, group.lot


class Sample(Generic[K]):
    """Ranks are brought up to date only when it is read, so a trial costs next to nothing."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._groups: dict[K, Group[K]] = {}
        self._ranked: list[Group[K]] = []
        self._changed: set[Group[K]] = set()
        self._units: Mapping[str, float] = {}

    def count(self, key: K, amounts: Amounts, sign: int) -> None:
        group = self._groups.get(key)
        if group is None:
            group = self._groups[key] = Group(key, amounts)
        group.count += sign
        for at, (_, amount) in enumerate(amounts):
            group.sums[at] += sign * amount
        if group.count or group.rank:
            self._changed.add(group)
        else:  # it came and went between two readings
            self._changed.discard(group)
            del self._groups[key]

    def draw(self, units: Mapping[str, float]) -> tuple[list[Group[K]], list[float]]:
        """The groups, in a fixed order, and for how many like itself each one stands."""
        if units != self._units or len(self._changed) > _SORT_ABOVE:
            self._rank_all(units)
        for group in self._changed:
            self._rank_again(group)
        self._changed.clear()
        drawn = sorted(self._ranked[: self._size], key=lambda group: group.lot)
        bar = self._ranked[self._size].rank if len(self._ranked) > self._size else 0.0
        return drawn, [max(1.0, bar / (group.rank * group.lot)) for group in drawn]

    def _rank_all(self, units: Mapping[str, float]) -> None:
        stale = self._changed if units == self._units else list(self._groups.values())
        self._units = units
        self._ranked += [group for group in stale if not group.rank]
        for group in stale:
            self._rate(group)
        self._ranked = sorted((group for group in self._ranked if group.count), key=_place)
        self._changed.clear()

    def _rank_again(self, group: Group[K]) -> None:
        if group.rank:
            start = bisect_left(self._ranked, _place(group), key=_place)
            del self._ranked[self._ranked.index(group, start)]
        self._rate(group)
        if group.count:
            insort(self._ranked, group, key=_place)

    def _rate(self, group: Group[K]) -> None:
        units = self._units
        demand = group.count / units[PODS]
        for (name, _), total in zip(group.amounts, group.sums, strict=True):
            if name in units:
                demand = max(demand, total / units[name])
        group.rank = -demand / group.lot
        if not group.count:
            del self._groups[group.key]
