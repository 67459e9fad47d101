"""Objects other than pods and nodes, by kind."""

from typing import Any, Generic, Protocol, TypeVar

from scheduler.model.groupings import Selecting
from scheduler.model.kind import Kind, Object
from scheduler.model.pod import Pod
from scheduler.state.selector_index import SelectorIndex

T = TypeVar("T", bound=Object)


class Index(Protocol):
    """What a plugin derives from objects. It is not told when only a version changes."""

    def __init__(self) -> None: ...

    @property
    def kinds(self) -> tuple[Kind[Any], ...]: ...

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        """Either is None where there is no object."""


class Objects(Generic[T]):
    def __init__(self) -> None:
        self.by_key: dict[str, T] = {}
        self.generation = 0
        self.is_served = True
        self.fault = ""  # why they cannot be read now
        self._index: SelectorIndex[str] | None = None

    def set(self, key: str, new: T | None) -> None:
        self.generation += 1
        if self.by_key.pop(key, None) is not None and self._index is not None:
            self._index.remove(key)
        if new is not None:
            self.by_key[key] = new
            self._file(new)

    def selecting(self, pod: Pod) -> list[T]:
        """The objects in the pod's namespace whose selectors match it."""
        if not self.by_key:
            return []
        if self._index is None:
            self._index = SelectorIndex()
            for each in self.by_key.values():
                self._file(each)
        found = (self.by_key[key] for key in self._index.candidates(pod.namespace, pod.labels))
        return [o for o in found if isinstance(o, Selecting) and o.selector.matches(pod.labels)]

    def _file(self, new: T) -> None:
        if self._index is not None and isinstance(new, Selecting):
            self._index.add(new.key, new.selector, frozenset((new.namespace,)))
