"""Turns what the watches report into events, and knows whether the view can be trusted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from scheduler.engine.events import Event, Gone, Listed, Listing, Seen, Unreadable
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
        self._interrupted: set[Kind[Any]] = set()
        self._noting: dict[object, tuple[str, set[str]]] = {}

    @property
    def is_current(self) -> bool:
        return not self._unlisted and not self._interrupted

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

    def interrupted(self, kind: Kind[Any]) -> None:
        self._interrupted.add(kind)

    def resumed(self, kind: Kind[Any]) -> None:
        self._interrupted.discard(kind)
        self._caught_up()
