"""Free volumes and drivers' free capacity, by class."""

from typing import Any

from scheduler.model.csi import StorageCapacity
from scheduler.model.kind import Kind
from scheduler.model.kinds import PERSISTENT_VOLUME, STORAGE_CAPACITY
from scheduler.model.storage import Volume
from scheduler.plugins.volumes.shelf import Item, Shelf


def item_of(source: Volume | StorageCapacity | None) -> Item | None:
    """None unless any claim could have it."""
    if isinstance(source, StorageCapacity):
        return Item(source.key, source.size, source.topology)
    if source is None or source.claim or source.terminating or not source.is_available:
        return None
    return Item(source.key, source.size, source.affinity, source.format, source.labels)


class Stock:
    kinds = (PERSISTENT_VOLUME, STORAGE_CAPACITY)

    def __init__(self) -> None:
        self.shelves: dict[tuple[Kind[Any], str], Shelf] = {}
        self.set_aside: dict[str, dict[str, None]] = {}  # the keys of volumes, by claim
        # Whatever was last worked out from the shelves. Preemption asks again for each trial.
        self.memo: tuple[object, Any] | None = None

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        self.memo = None
        if item_of(old):
            shelf = self.shelves[kind, old.storage_class]
            shelf.remove(old.key)
            if not shelf:
                del self.shelves[kind, old.storage_class]
        if item := item_of(new):
            place = kind, new.storage_class
            (self.shelves.get(place) or self.shelves.setdefault(place, Shelf())).add(item)
        if isinstance(old, Volume) and old.claim:
            del self.set_aside[old.claim][old.key]
            if not self.set_aside[old.claim]:
                del self.set_aside[old.claim]
        if isinstance(new, Volume) and new.claim:
            self.set_aside.setdefault(new.claim, {})[new.key] = None
