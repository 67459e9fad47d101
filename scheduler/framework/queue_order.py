"""The order in which pods are tried."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush

from scheduler.framework.policy import Policy
from scheduler.model.pod import Pod

Rank = float | tuple[float, ...]


@dataclass(frozen=True)
class QueuePlugin(Policy):
    """Orders the pods that wait."""

    def rank(self, pod: Pod) -> Rank:
        """The lowest goes first. Among equals, the first to arrive does."""
        raise NotImplementedError


@dataclass(eq=False, slots=True)
class Unit:
    """What is scheduled in one attempt."""

    pod: Pod
    arrival: int  # counts up, and stays the same over retries
    unranked: Exception | None = field(default=None, kw_only=True)  # its attempt raises this
    # Where tenants share the cluster: pods of one lane go by seniority, then by arrival.
    lane: Hashable = field(default=None, kw_only=True)
    seniority: tuple[float, ...] = field(default=(), kw_only=True)


class Ordering(ABC):
    """Units that wait, of which one goes first."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def units(self) -> Iterator[Unit]: ...

    @abstractmethod
    def push(self, unit: Unit) -> None: ...

    @abstractmethod
    def discard(self, unit: Unit) -> None: ...

    @abstractmethod
    def first(self) -> Unit | None:
        """The unit to try next. It stays in until it is discarded."""

    @abstractmethod
    def reorder(self) -> None:
        """The plugin may rank them otherwise now."""

    @abstractmethod
    def tried(self, pod: Pod, *, is_placed: bool) -> None: ...


_Entry = tuple[tuple[float, ...], int]


class QueueOrder(Ordering):
    """By rank alone."""

    def __init__(self, plugin: QueuePlugin) -> None:
        self._plugin = plugin
        self._heap: list[_Entry] = []  # may still list units that were discarded
        self._by_arrival: dict[int, tuple[_Entry, Unit]] = {}

    def __len__(self) -> int:
        return len(self._by_arrival)

    def units(self) -> Iterator[Unit]:
        return (unit for _, unit in self._by_arrival.values())

    def push(self, unit: Unit) -> None:
        entry = rank_of(self._plugin, unit), unit.arrival
        self._by_arrival[unit.arrival] = entry, unit
        heappush(self._heap, entry)

    def discard(self, unit: Unit) -> None:
        self._by_arrival.pop(unit.arrival, None)
        if len(self._heap) > 2 * len(self._by_arrival) + 64:
            self._heap = [entry for entry, _ in self._by_arrival.values()]
            heapify(self._heap)

    def first(self) -> Unit | None:
        while self._heap:
            found = self._by_arrival.get(self._heap[0][1])
            if found is not None and found[0] is self._heap[0]:
                return found[1]
            heappop(self._heap)
        return None

    def reorder(self) -> None:
        self._heap.clear()
        for _, unit in list(self._by_arrival.values()):
            self.push(unit)

    def tried(self, pod: Pod, *, is_placed: bool) -> None:
        """No rank depends on that."""


def rank_of(plugin: QueuePlugin, unit: Unit) -> tuple[float, ...]:
    unit.unranked = None
    try:
        rank = plugin.rank(unit.pod)
    except Exception as error:
        unit.unranked = error
        return ()  # before all others, so that the failure shows at once
    return rank if isinstance(rank, tuple) else (rank,)
