"""Copies one listing's objects into a World, as a follower reports them."""

import time
from collections.abc import Callable
from typing import Any

from msgspec import Raw

from scheduler.adapters.kube.errors import one_line
from scheduler.adapters.objects.cluster import as_stored
from scheduler.adapters.objects.listings import Listing
from scheduler.analysis.world import World
from scheduler.model.kind import Json, Kind, Object
from scheduler.model.pod import Pod


class Mirror:
    def __init__(self, world: World, listing: Listing, changed: Callable[[], None]) -> None:
        self._world, self._changed = world, changed
        self.kind = listing.kind
        self.lists = 0  # that were read to their end
        self.is_polled = False  # the user may list it, but not watch it
        self.down_since: float | None = None
        self.errors: dict[str, str] = {}  # of the objects that cannot be read, by key
        self._keys: set[str] = set()
        self._unlisted: set[str] = set()
        self._json: Json = b""

    @property
    def has_begun(self) -> bool:
        return bool(self.lists or self._keys)

    @property
    def count(self) -> int:
        return len(self._keys)

    def inherit(self, predecessor: "Mirror") -> None:
        self._keys = predecessor._keys

    def clear(self) -> None:
        for key in sorted(self._keys):
            self._remove(key)

    def keep_json(self, obj: Object, raw: Raw) -> None:
        """A Raw pins the page that it came in, so it will do only where the World drops it."""
        is_dropped = isinstance(obj, Pod) and obj.node_name
        self._json = raw if is_dropped else as_stored(self.kind, raw)[1]

    def listing(self, _: Kind[Any]) -> None:
        self._unlisted = set(self._keys)

    def seen(self, _: Kind[Any], obj: Object) -> None:
        # A renewal says only that time passes, and there are several each second.
        if self.kind != "Lease" or obj.key not in self._keys:
            self._changed()
        self._note(obj.key)
        self.errors.pop(obj.key, None)
        json, self._json = self._json, b""
        self._world.put(self.kind, obj, json)

    def listed(self, _: Kind[Any]) -> None:
        for key in sorted(self._unlisted):
            self._remove(key)
        self.lists += 1

    def gone(self, _: Kind[Any], obj: Object) -> None:
        self._remove(obj.key)

    def unreadable(self, _: Kind[Any], key: str, error: Exception) -> None:
        # As in the engine: a pod may still take the room that it did; a node may not offer it.
        if self.kind == "Node":
            self._remove(key)
        self._note(key)
        self.errors[key] = one_line(str(error))

    def served(self, _: Kind[Any], is_served: bool) -> None:
        unserved = self._world.snapshot.unserved
        (unserved.discard if is_served else unserved.add)(self.kind)
        self._world.set_served(self.kind, is_served)
        self._changed()

    def interrupted(self, _: Kind[Any]) -> None:
        self.down_since = self.down_since or time.time()

    def resumed(self, _: Kind[Any]) -> None:
        self.down_since = None

    def _note(self, key: str) -> None:
        self._keys.add(key)
        self._unlisted.discard(key)

    def _remove(self, key: str) -> None:
        self._keys.discard(key)
        self._unlisted.discard(key)
        self.errors.pop(key, None)
        self._world.remove(self.kind, key)
        self._changed()
