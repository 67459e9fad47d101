"""The order in which the members of a cohort are woken, where no tenant stands before another."""

from heapq import heapify, heappop, heappush

from scheduler.framework.queue_order import Unit


class Line:
    """By seniority, then by arrival."""

    __slots__ = ("_heap", "_units")

    def __init__(self) -> None:
        self._units: dict[int, Unit] = {}  # by arrival
        self._heap: list[tuple[tuple[float, ...], int]] = []  # may list units that have left

    def push(self, unit: Unit) -> None:
        self._units[unit.arrival] = unit
        heappush(self._heap, (unit.seniority, unit.arrival))

    def discard(self, unit: Unit) -> None:
        del self._units[unit.arrival]
        if len(self._heap) > 2 * len(self._units) + 16:
            self._heap = [(each.seniority, each.arrival) for each in self._units.values()]
            heapify(self._heap)

    def first(self) -> Unit | None:
        while self._heap and self._heap[0][1] not in self._units:
            heappop(self._heap)
        return self._units[self._heap[0][1]] if self._heap else None
