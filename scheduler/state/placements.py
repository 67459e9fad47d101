"""Pods by row, and whatever is tallied over them."""

from collections.abc import Collection
from typing import Any, Protocol, TypeVar

from scheduler.model.pod import Pod


class Listener(Protocol):
    """It hears of watch events, trials and their undoing alike."""

    def add(self, pod: Pod, row: int) -> None: ...

    def remove(self, pod: Pod, row: int) -> None: ...


class Tally(Listener, Protocol):
    """A plugin's only mutable state."""

    def __init__(self) -> None: ...


T = TypeVar("T", bound=Tally)


class Placements:
    def __init__(self) -> None:
        self.by_key: dict[str, Pod] = {}
        self.row_of: dict[str, int] = {}
        self.by_row: dict[int, dict[str, Pod]] = {}
        self._tallies: dict[object, Any] = {}

    def on(self, row: int) -> Collection[Pod]:
        pods = self.by_row.get(row)
        return pods.values() if pods else ()

    def tally(self, kind: type[T]) -> T:
        """The one tally of this kind, started from the pods that are here on first use."""
        tally: T | None = self._tallies.get(kind)
        if tally is None:
            tally = kind()
            for key, pod in self.by_key.items():
                tally.add(pod, self.row_of[key])
            self._tallies[kind] = tally
        return tally

    def listen(self, listener: Listener) -> None:
        """It is not told of the pods that are here already."""
        self._tallies[listener] = listener

    def add(self, pod: Pod, row: int) -> None:
        self.by_key[pod.key] = self.by_row.setdefault(row, {})[pod.key] = pod
        self.row_of[pod.key] = row
        for tally in self._tallies.values():
            tally.add(pod, row)

    def remove(self, key: str) -> tuple[Pod, int]:
        pod, row = self.by_key.pop(key), self.row_of.pop(key)
        del self.by_row[row][key]
        if not self.by_row[row]:
            del self.by_row[row]
        for tally in self._tallies.values():
            tally.remove(pod, row)
        return pod, row

    def refresh(self, pod: Pod) -> None:
        """Swaps in a newer version that has the same inputs."""
        self.by_key[pod.key] = self.by_row[self.row_of[pod.key]][pod.key] = pod
