"""Results of row-local plugins, kept per key and patched where rows have changed."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.shards import Shards
from scheduler.state.changelog import ChangeLog
from scheduler.state.cluster import Cluster
from scheduler.state.one_row import OneRow
from scheduler.state.rows import Rows

T = TypeVar("T", bound=np.generic)

BYTES_PER_ROW = 4096  # about 500 score vectors, whatever the size of the cluster
_ENTRY_OVERHEAD = 512
_MIN_BYTES = 1 << 20
_MOST_ROWS_AS_NUMBERS = 6  # more are quicker as a vector


@dataclass(slots=True)
class _Entry:
    vector: NDArray[Any] | None
    read_only: NDArray[Any] | None
    position: int
    most_patched: int  # past it, to gather rows costs more than to compute them all in order
    was_used: bool = False  # since it last came up for eviction

    @property
    def size(self) -> int:
        return _ENTRY_OVERHEAD + (0 if self.vector is None else self.vector.nbytes)


class VectorCache:
    """Bounded in bytes. The oldest goes first, but one that was used gets a second chance."""

    def __init__(self, cluster: Cluster, shards: Shards) -> None:
        self._cluster = cluster
        self._shards = shards
        self._entries: OrderedDict[tuple[object, Hashable], _Entry] = OrderedDict()
        self.bytes = 0

    def get(
        self,
        compute: Callable[[Any, Any], NDArray[T] | None],
        key: Hashable,
        log: ChangeLog,
        takes_numbers: bool = False,
    ) -> NDArray[T] | None:
        """`compute(key, rows)` over all rows, valid until the cluster next changes."""
        slot = (compute, key)
        entry = self._entries.get(slot)
        if entry is not None:
            entry.was_used = True
            if entry.position == log.position or entry.vector is None:
                return entry.read_only
            changed = log.since(entry.position, entry.most_patched)
            if changed is not None:
                if takes_numbers and len(changed) <= _MOST_ROWS_AS_NUMBERS:
                    for row in changed:
                        entry.vector[row] = compute(key, OneRow(self._cluster, row))
                else:
                    rows = self._rows(list(set(changed)))
                    entry.vector[rows.index] = compute(key, rows)
                entry.position = log.position
                return entry.read_only
            self.bytes -= self._entries.pop(slot).size
        vector = self._shards.map(self._cluster, lambda rows: compute(key, rows))
        return self._store(slot, vector, log.position)

    def forget(self, *computes: object) -> None:
        for slot in [slot for slot in self._entries if slot[0] in computes]:
            self.bytes -= self._entries.pop(slot).size

    def _rows(self, changed: list[int]) -> Rows:
        if len(changed) == 1:
            return Rows.one(self._cluster, changed[0])
        return Rows(self._cluster, np.array(changed, np.int64))

    def _store(
        self, slot: tuple[object, Hashable], vector: NDArray[T] | None, position: int
    ) -> NDArray[T] | None:
        read_only = None
        if vector is not None:
            vector = vector if vector.flags.owndata else vector.copy()  # it may be a live column
            read_only = vector.view()
            read_only.flags.writeable = False
        rows = self._cluster.nodes.capacity
        entry = self._entries[slot] = _Entry(vector, read_only, position, 16 + rows // 4)
        self.bytes += entry.size
        while self.bytes > max(_MIN_BYTES, BYTES_PER_ROW * rows):
            oldest_slot, oldest = self._entries.popitem(last=False)
            if oldest.was_used:
                oldest.was_used = False
                self._entries[oldest_slot] = oldest
            else:
                self.bytes -= oldest.size
        return read_only
