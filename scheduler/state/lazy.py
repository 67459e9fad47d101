"""Derived data that is built on first use, and forgotten when there is too much of it."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Lazy(dict[K, V]):
    """Shards on other threads may read it: a miss is built under a lock."""

    def __init__(self, build: Callable[[K], V], limit: int) -> None:
        self._build = build
        self._limit = limit
        self._lock = RLock()

    def __missing__(self, key: K) -> V:
        with self._lock:
            if (value := self.get(key)) is None:
                value = self._build(key)
                if len(self) >= self._limit:
                    del self[next(iter(self))]
                self[key] = value
            return value
