"""The storage of one class that is still to be had, as arrays with a slot for each item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scheduler.model.labels import Labels, Selector
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.storage import Format
from scheduler.plugins.volumes.sites import Sites
from scheduler.state.arrays import Ints, Mask
from scheduler.state.lazy import Lazy
from scheduler.state.nodes import NodeTable

NONE = np.iinfo(np.int64).max
_VACANT = -1  # a size that no claim fits
_MAX_SELECTORS = 16


class Item(NamedTuple):
    key: str
    size: int
    affinity: NodeTerms | None
    format: Format | None = None
    labels: Labels = {}  # noqa: RUF012 (never changed)


class Shelf:
    def __init__(self) -> None:
        self._slot_of: dict[str, int] = {}
        self._items: list[Item] = []
        self._vacant: list[int] = []
        self._sites = Sites()
        self._formats: dict[Format | None, int] = {}
        self._size, self._site, self._format = np.zeros((3, 0), np.int64)
        self._order: Ints | None = None  # of the slots, smallest first
        self._selected: Lazy[Selector, Mask] = Lazy(self._select, _MAX_SELECTORS)

    def __len__(self) -> int:
        return len(self._slot_of)

    def add(self, item: Item) -> None:
        if not self._vacant:
            self._grow(item)
        if len(self._sites) > 2 * len(self._items):  # mostly those of items long gone
            self._sites = Sites()
            self._site[:] = [self._sites.number(each.affinity) for each in self._items]
        slot = self._slot_of[item.key] = self._vacant.pop()
        self._items[slot] = item
        self._size[slot], self._site[slot] = item.size, self._sites.number(item.affinity)
        self._format[slot] = self._formats.setdefault(item.format, len(self._formats))
        self._order = None
        for selector, selected in self._selected.items():
            selected[slot] = selector.matches(item.labels)

    def remove(self, key: str) -> None:
        self._vacant.append(slot := self._slot_of.pop(key))
        self._size[slot] = _VACANT

    def has_one_of(self, size: int, nodes: NodeTable) -> Mask:
        """The rows that reach an item at least so large."""
        stocked, reaching = np.zeros(len(self._sites), np.bool_), np.zeros(nodes.capacity, np.bool_)
        stocked[self._site[self._size >= size]] = True
        sites, rows = self._sites.pairs(nodes)
        reaching[rows[stocked[sites]]] = True
        return reaching

    def smallest(
        self,
        size: int,
        asked: Format,
        selector: Selector | None,
        taken: Sequence[Ints],
        nodes: NodeTable,
    ) -> Ints:
        """For each row, the rank of the smallest item that suits and is not `taken`, or NONE."""
        order = self._ordered()
        suits = np.array([_serves(each, asked) for each in self._formats])[self._format]
        suits &= self._size >= size
        if selector is not None:
            suits &= self._selected[selector]
        ranks, site_of = np.flatnonzero(suits[order]), self._site[order]
        sites, rows = self._sites.pairs(nodes)
        best = np.full(nodes.capacity, NONE)
        for _ in range(len(taken) + 1):  # a site's first, second and so on
            first = np.full(len(self._sites), NONE)
            np.minimum.at(first, site_of[ranks], ranks)
            offered = first[sites]
            for earlier in taken:
                offered[offered == earlier[rows]] = NONE
            np.minimum.at(best, rows, offered)
            if not len(ranks := ranks[first[site_of[ranks]] != ranks]):
                break
        return best

    def key_at(self, rank: int) -> str:
        return self._items[int(self._ordered()[rank])].key

    def _ordered(self) -> Ints:
        if self._order is None:
            self._order = np.argsort(self._size, kind="stable")
        return self._order

    def _select(self, selector: Selector) -> Mask:
        return np.array([selector.matches(item.labels) for item in self._items], np.bool_)

    def _grow(self, filler: Item) -> None:
        old, added = len(self._items), 4 + len(self._items) // 4
        self._items += [filler] * added
        self._vacant = list(reversed(range(old, old + added)))
        self._size = np.pad(self._size, (0, added), constant_values=_VACANT)
        self._site, self._format = np.pad(self._site, (0, added)), np.pad(self._format, (0, added))
        self._selected.clear()


def _serves(offered: Format | None, asked: Format) -> bool:
    return (
        offered is not None
        and offered.is_same_type(asked)
        and offered.access_modes >= asked.access_modes
    )
