"""Calls that are due at a time on the caller's clock."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")

_Call = tuple[Callable[[Any], None], Any]


class Timers:
    """One timer for each function and argument: setting it again moves it."""

    def __init__(self) -> None:
        self.now = 0.0
        self._heap: list[tuple[float, int]] = []  # may still list cancelled timers
        self._calls: dict[int, _Call] = {}
        self._serial_of: dict[_Call, int] = {}
        self._serials = count()

    def set(self, due: float, function: Callable[[T], None], argument: T) -> None:
        self.cancel(function, argument)
        serial = self._serial_of[function, argument] = next(self._serials)
        self._calls[serial] = function, argument
        heappush(self._heap, (due, serial))

    def cancel(self, function: Callable[[T], None], argument: T) -> None:
        serial = self._serial_of.pop((function, argument), None)
        if serial is None:
            return
        del self._calls[serial]
        if len(self._heap) > 2 * len(self._calls) + 64:
            self._heap = [timer for timer in self._heap if timer[1] in self._calls]
            heapify(self._heap)

    def next_due(self) -> float | None:
        while self._heap and self._heap[0][1] not in self._calls:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def run_due(self) -> None:
        while (due := self.next_due()) is not None and due <= self.now:
            function, argument = self._calls[self._heap[0][1]]
            self.cancel(function, argument)
            function(argument)
