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
from scheduler.state.rows import Rows

T = TypeVar("T", bound=np.generic)

BYTES_PER_ROW = 4096  # about 500 score vectors, whatever the size of the cluster
_ENTRY_OVERHEAD = 512
_MIN_BYTES = 1 << 20


@dataclass(slots=True)
class _Entry:
    vector: NDArray[Any] | None
    read_only: NDArray[Any] | None
    position: int

    @property
    def size(self) -> int:
        return _ENTRY_OVERHEAD + (0 if self.vector is None else self.vector.nbytes)


class VectorCache:
    """Least recently used first out, bounded in bytes."""

    def __init__(self, cluster: Cluster, shards: Shards) -> None:
        self._cluster = cluster
        self._shards = shards
        self._entries: OrderedDict[tuple[object, Hashable], _Entry] = OrderedDict()
        self.bytes = 0

    def get(
        self, compute: Callable[[Any, Rows], NDArray[T] | None], key: Hashable, log: ChangeLog
    ) -> NDArray[T] | None:
        """`compute(key, rows)` over all rows, valid until the cluster next changes."""
        slot = (compute, key)
        entry = self._entries.get(slot)
        if entry is not None:
            self._entries.move_to_end(slot)
            if entry.position == log.position or entry.vector is None:
                return entry.read_only
            # Gathering scattered rows costs more per row than computing them all in order.
            changed = log.since(entry.position, limit=16 + len(entry.vector) // 4)
            if changed is not None:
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
        entry = self._entries[slot] = _Entry(vector, read_only, position)
        self.bytes += entry.size
        while self.bytes > max(_MIN_BYTES, BYTES_PER_ROW * self._cluster.nodes.capacity):
            self.bytes -= self._entries.popitem(last=False)[1].size
        return read_only
