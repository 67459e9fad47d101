from heapq import heapify, heappop, heappush

from scheduler.framework.queue_order import Unit
from scheduler.state.cluster import Cluster


class PrioritySort:
    """Higher priority first, then earlier arrival."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int]] = []  # may still list units that were discarded
        self._by_arrival: dict[int, Unit] = {}

    def push(self, unit: Unit) -> None:
        self._by_arrival[unit.arrival] = unit
        heappush(self._heap, (-unit.pod.priority, unit.arrival))

    def discard(self, unit: Unit) -> None:
        self._by_arrival.pop(unit.arrival, None)
        if len(self._heap) > 2 * len(self._by_arrival) + 64:
            self._heap = [(-each.pod.priority, n) for n, each in self._by_arrival.items()]
            heapify(self._heap)

    def first(self, cluster: Cluster) -> Unit | None:
        while self._heap:
            if unit := self._by_arrival.get(self._heap[0][1]):
                return unit
            heappop(self._heap)
        return None
