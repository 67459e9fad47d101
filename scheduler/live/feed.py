"""Turns what the watches report into events, and knows whether the view can be trusted."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from scheduler.engine.events import Event, Fault, Gone, Listed, Listing, Seen, Served, Unreadable
from scheduler.live.warnings import Warnings
from scheduler.model.kind import Kind, Object
from scheduler.model.kinds import POD


class Feed:
    def __init__(
        self,
        kinds: Iterable[Kind[Any]],
        handle: Callable[[Event], None],
        caught_up: Callable[[], None],
        warnings: Warnings,
    ) -> None:
        self._handle, self._caught_up, self._warnings = handle, caught_up, warnings
        self._unlisted = set(kinds)
        self.down_since: dict[Kind[Any], float] = {}  # on the monotonic clock
        self.faulty: set[Kind[Any]] = set()  # of those that are not essential
        self.lists_begun: Counter[Kind[Any]] = Counter()
        self._noting: dict[object, tuple[str, set[str]]] = {}

    @property
    def is_current(self) -> bool:
        return not self._unlisted and not self.down_since

    def is_up(self, kind: Kind[Any]) -> bool:
        return not (kind in self._unlisted or kind in self.down_since or kind in self.faulty)

    @contextmanager
    def noting_versions(self, pod_key: str) -> Iterator[set[str]]:
        """The versions of this pod that are seen within the block."""
        ticket = object()
        self._noting[ticket] = pod_key, set()
        try:
            yield self._noting[ticket][1]
        finally:
            del self._noting[ticket]

    def listing(self, kind: Kind[Any]) -> None:
        self._unlisted.add(kind)
        self.lists_begun[kind] += 1
        self._handle(Listing(kind))

    def listed(self, kind: Kind[Any]) -> None:
        self._unlisted.discard(kind)
        self._handle(Listed(kind))

    def seen(self, kind: Kind[Any], seen: Object) -> None:
        for key, versions in self._noting.values():
            if kind is POD and seen.key == key:
                versions.add(seen.version)
        self._handle(Seen(kind, seen))

    def gone(self, kind: Kind[Any], gone: Object) -> None:
        self._handle(Gone(kind, gone))

    def unreadable(self, kind: Kind[Any], key: str, error: Exception) -> None:
        self._warnings.warn(kind, f"cannot read {key} among the {kind.plural}: {error}")
        self._handle(Unreadable(kind, key))

    def served(self, kind: Kind[Any], is_served: bool) -> None:
        self._handle(Served(kind, is_served))

    def awaited(self, kind: Kind[Any]) -> None:
        self._unlisted.add(kind)

    def fault(self, kind: Kind[Any], why: str) -> None:
        """Nothing waits for the kind any longer. An empty `why` ends the fault."""
        self._unlisted.discard(kind)
        (self.faulty.add if why else self.faulty.discard)(kind)
        self._handle(Fault(kind, why))

    def interrupted(self, kind: Kind[Any]) -> None:
        self.down_since[kind] = time.monotonic()

    def resumed(self, kind: Kind[Any]) -> None:
        self.down_since.pop(kind, None)
        self._caught_up()
