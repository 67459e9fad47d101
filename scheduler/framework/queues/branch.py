"""A tree of waiting pods, in which only the branches that have changed are ranked again."""

from collections.abc import Callable, Hashable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from scheduler.framework.queue_order import Unit

Ranking = Callable[["Branch", "Head"], tuple[Any, ...]]

_serials = count()  # only so that equal ranks compare


class Head(NamedTuple):
    """A waiting pod, as its leaf sorts it."""

    rank: tuple[float, ...]  # the queueSort plugin's
    created: float
    arrival: int
    serial: int
    unit: Unit


class Branch:
    """Either its `children` or its `pods` are used."""

    __slots__ = (
        *("_entry", "_heap", "_stale"),
        *("children", "head", "key", "parent", "pods", "ranking", "refusals", "top"),
    )

    def __init__(self, parent: "Branch | None", key: Hashable, ranking: Ranking) -> None:
        self.parent, self.key, self.ranking = parent, key, ranking
        self.children: dict[Hashable, Branch] = {}
        self.pods: dict[int, Head] = {}  # by arrival
        self.head: Head | None = None  # as of the last `refresh`
        self.top: Branch | None = None  # the child that has it
        self.refusals = 0  # since one of its pods was placed
        self._heap: list[Any] = []  # may still list what has left, or has another rank now
        self._entry: tuple[Any, ...] | None = None  # its own, in its parent's heap
        self._stale: dict[Branch, None] = {}

    def child(self, key: Hashable, ranking: Ranking) -> "Branch":
        return self.children.get(key) or self.children.setdefault(key, Branch(self, key, ranking))

    def push(self, unit: Unit, rank: tuple[float, ...], created: float) -> None:
        head = self.pods[unit.arrival] = Head(rank, created, unit.arrival, next(_serials), unit)
        heappush(self._heap, head)
        self.touch()

    def discard(self, unit: Unit) -> None:
        del self.pods[unit.arrival]
        self.touch()

    def touch(self) -> None:
        """Its rank may have changed, and so may those above it."""
        branch = self
        while (parent := branch.parent) is not None and branch not in parent._stale:
            parent._stale[branch] = None
            branch = parent

    def touch_all(self) -> None:
        for child in self.children.values():
            child.touch()
            child.touch_all()

    def refresh(self) -> Head | None:
        if not self.children:
            return self._refresh_leaf()
        heap = self._heap
        for child in self._stale:
            if (head := child.refresh()) is None:
                child._entry = child.parent = None
                del self.children[child.key]
            else:
                child._entry = child.ranking(child, head), next(_serials), child
                heappush(heap, child._entry)
        self._stale.clear()
        if not self.children or len(heap) > 2 * len(self.children) + 16:
            heap[:] = [child._entry for child in self.children.values()]
            heapify(heap)
        while heap and heap[0] is not heap[0][2]._entry:
            heappop(heap)
        self.top = heap[0][2] if heap else None
        self.head = self.top.head if self.top else None
        return self.head

    def _refresh_leaf(self) -> Head | None:
        heap = self._heap
        if len(heap) > 2 * len(self.pods) + 16:
            heap[:] = self.pods.values()
            heapify(heap)
        while heap and self.pods.get(heap[0].arrival) is not heap[0]:
            heappop(heap)
        self.head, self.top = heap[0] if heap else None, None
        return self.head
