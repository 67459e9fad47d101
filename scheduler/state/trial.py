"""Place or remove pods, look, then undo."""

from collections.abc import Callable
from functools import partial
from typing import Self, TypeVar

from scheduler.model.kind import Kind, Object
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster

T = TypeVar("T", bound=Object)


class Trial:
    """Leaving the `with` block undoes every step. Trials nest, and never span an `await`.

    Undoing is one more change, so cached vectors are patched as after any other.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._undo: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def inner(self) -> "Trial":
        """One that can be undone by itself, and else is with this one."""
        inner = Trial(self._cluster)
        self._undo.append(inner.undo)
        return inner

    def set_object(self, kind: Kind[T], new: T) -> None:
        self._swap(kind, new.key, new)

    def drop_object(self, kind: Kind[T], key: str) -> None:
        self._swap(kind, key, None)

    def _swap(self, kind: Kind[T], key: str, new: T | None) -> None:
        cluster = self._cluster
        self._undo.append(partial(cluster.set_object, kind, key, cluster.get(kind, key)))
        cluster.set_object(kind, key, new)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def place(self, pod: Pod, row: int) -> None:
        self._cluster.place(pod, row)
        self._undo.append(partial(self._cluster.remove, pod.key))

    def remove(self, key: str) -> None:
        self._undo.append(partial(self._cluster.place, *self._cluster.remove(key)))

    def release_hold(self, key: str) -> None:
        self._undo.append(partial(self._cluster.holds.add, *self._cluster.holds.remove(key)))
