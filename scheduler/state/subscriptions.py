"""Who waits for a change to which object."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from scheduler.model.kind import Ref

T = TypeVar("T", bound=Hashable)


class Subscriptions(Generic[T]):
    def __init__(self) -> None:
        self._waiters: dict[Ref, dict[T, None]] = {}
        self._refs: dict[T, tuple[Ref, ...]] = {}

    def set(self, waiter: T, refs: Iterable[Ref]) -> None:
        self.discard(waiter)
        if distinct := tuple(dict.fromkeys(refs)):
            self._refs[waiter] = distinct
            for ref in distinct:
                self._waiters.setdefault(ref, {})[waiter] = None

    def discard(self, waiter: T) -> None:
        for ref in self._refs.pop(waiter, ()):
            del self._waiters[ref][waiter]
            if not self._waiters[ref]:
                del self._waiters[ref]

    def of(self, refs: Iterable[Ref]) -> list[T]:
        return [waiter for ref in refs for waiter in self._waiters.get(ref, ())]
