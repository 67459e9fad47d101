"""The Jobs on a member that carry the label of a copy."""

from collections.abc import Callable
from typing import Any

import msgspec

from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.objects.cluster import as_stored
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.kind import Kind, Object
from scheduler.model.snapshot import Document, decode, dig


class Copies:
    """A follower's sink. It outlives a connection, so that the next tells what has gone."""

    def __init__(self, changed: Callable[[str], None]) -> None:
        self.by_origin: dict[str, Document] = {}
        self.is_listed = self.is_down = False
        self._changed = changed
        self._origins: dict[str, str] = {}  # by key
        self._claimants: dict[str, dict[str, Document]] = {}  # by origin, then by key
        self._unlisted: set[str] = set()
        self._document: Document = {}

    @property
    def count(self) -> int:
        return len(self._origins)

    def outdate(self) -> None:
        self.is_listed = self.is_down = False

    def clear(self) -> None:
        for key in list(self._origins):
            self._remove(key)

    def keep_json(self, _: Object, raw: msgspec.Raw) -> None:
        self._document = decode(as_stored("Job", raw)[1])

    def listing(self, _: Kind[Any]) -> None:
        self._unlisted = set(self._origins)

    def seen(self, _: Kind[Any], job: Object) -> None:
        origin = dig(self._document, "metadata", "labels", ORIGIN)
        self._unlisted.discard(job.key)
        if self._origins.get(job.key) != origin:
            self._remove(job.key)
        if origin and isinstance(origin, str):
            self._origins[job.key] = origin
            self._claimants.setdefault(origin, {})[job.key] = self._document
            self._elect(origin)

    def listed(self, _: Kind[Any]) -> None:
        for key in sorted(self._unlisted):
            self._remove(key)
        self.is_listed = True

    def gone(self, _: Kind[Any], job: Object) -> None:
        self._remove(job.key)

    def unreadable(self, _: Kind[Any], key: str, error: Exception) -> None:
        """To pass over it would say that there is no such copy."""
        raise Garbled(f"the Job {key} cannot be read: {error}")

    def served(self, _: Kind[Any], is_served: bool) -> None:
        """Jobs always are."""

    def interrupted(self, _: Kind[Any]) -> None:
        self.is_down = True

    def resumed(self, _: Kind[Any]) -> None:
        self.is_down = False

    def _remove(self, key: str) -> None:
        if origin := self._origins.pop(key, None):
            del self._claimants[origin][key]
            self._elect(origin)

    def _elect(self, origin: str) -> None:
        """Someone may clone a copy, label and all. The oldest is the hub's."""
        if claimants := self._claimants[origin].values():
            self.by_origin[origin] = min(claimants, key=_created)
        else:
            del self._claimants[origin], self.by_origin[origin]
        self._changed(origin)


def _created(job: Document) -> str:
    return str(dig(job, "metadata", "creationTimestamp"))
