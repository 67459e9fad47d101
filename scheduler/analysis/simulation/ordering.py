"""An ordered StatefulSet makes a pod only while all those before it run."""

from collections.abc import Iterable
from heapq import heappop, heappush

from scheduler.analysis.simulation.life import Life
from scheduler.analysis.simulation.store import Store
from scheduler.model.pod import Pod
from scheduler.model.snapshot import dig


class _Set:
    def __init__(self) -> None:
        self.down: set[int] = set()
        self.heap: list[int] = []  # may list ordinals that are up again
        self.unmade: dict[int, Life] = {}

    def next_to_make(self) -> Life | None:
        while self.heap and self.heap[0] not in self.down:
            heappop(self.heap)
        return self.unmade.pop(self.heap[0], None) if self.heap else None


class Ordering:
    def __init__(self, store: Store) -> None:
        self._snapshot = store.snapshot
        self._sets: dict[str, _Set | None] = {}

    def restart(self, key: str, waiting: Iterable[Pod]) -> None:
        """The StatefulSet is applied again. Only those of its pods that still wait are down."""
        old = self._sets.pop(key, None)
        for pod in waiting if old else ():
            if pod.owner and f"{pod.namespace}/{pod.owner.name}" == key:
                self.went_down(pod)

    def went_down(self, pod: Pod) -> None:
        if found := self._find(pod):
            found[0].down.add(found[1])
            heappush(found[0].heap, found[1])

    def asked_for(self, life: Life) -> Life | None:
        """The pod that may now be made: as a rule, this one."""
        if (found := self._find(life.pod)) is None:
            return life
        self.went_down(life.pod)
        found[0].unmade[found[1]] = life
        return found[0].next_to_make()

    def came_up(self, pod: Pod) -> Life | None:
        """The pod that was waiting for this one."""
        if (found := self._find(pod)) is None:
            return None
        found[0].down.discard(found[1])
        return found[0].next_to_make()

    def _find(self, pod: Pod) -> tuple[_Set, int] | None:
        if pod.owner is None or pod.owner.kind != "StatefulSet":
            return None
        key, ordinal = f"{pod.namespace}/{pod.owner.name}", pod.name.rpartition("-")[2]
        if key not in self._sets:
            policy = dig(self._snapshot.get("StatefulSet", key), "spec", "podManagementPolicy")
            self._sets[key] = None if policy == "Parallel" else _Set()
        found = self._sets[key]
        return (
            (found, int(ordinal)) if found and ordinal.isdecimal() and len(ordinal) < 11 else None
        )
