"""One watch per kind, each as far behind the store as a test leaves it."""

import json
from collections import deque

from scheduler.engine.events import Gone, Listed, Listing, Seen
from scheduler.model.snapshot import DECIDING as KINDS


def parse(obj):
    return KINDS[obj["kind"]].parse(json.dumps(obj).encode())


class Watches:
    def __init__(self, store, watched):
        self._store = store
        self._read = len(store.changes)
        self.backlogs = {name: deque() for name, kind in KINDS.items() if kind in watched}
        for name in self.backlogs:
            self.relist(name)

    def relist(self, name):
        """Loses whatever was not yet delivered."""
        self.poll()
        kind = KINDS[name]
        listed = [Seen(kind, parse(obj)) for obj in self._store.cluster.all(name)]
        self.backlogs[name] = deque([Listing(kind), *listed, Listed(kind)])

    def poll(self):
        """The backlogs that hold events."""
        for exists, obj in self._store.changes[self._read :]:
            if obj["kind"] in self.backlogs:
                event = (Seen if exists else Gone)(KINDS[obj["kind"]], parse(obj))
                self.backlogs[obj["kind"]].append(event)
        self._read = len(self._store.changes)
        return [backlog for backlog in self.backlogs.values() if backlog]
