"""Objects with versions, and a log of their changes for watches to read."""

from itertools import count

from tests.reference.cluster import Cluster, key


def merged(old, patch):
    """A JSON merge patch. It shares what it does not change, so objects are never edited."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    new = old | {field: merged(old.get(field), value) for field, value in patch.items()}
    return {field: value for field, value in new.items() if value is not None}


class Store:
    def __init__(self):
        self.cluster = Cluster()
        self.changes = []  # of (whether it still exists, object)
        self._versions = count(1)

    def create(self, obj):
        assert self._current(obj) is None, f"{key(obj)} exists"
        metadata = {"uid": f"uid-{len(self.changes)}", "generation": 1}
        if obj["kind"] == "Namespace":
            metadata["labels"] = {"kubernetes.io/metadata.name": key(obj)}
        return self._put(merged(obj, {"metadata": metadata}))

    def patch(self, obj, patch):
        old = self._current(obj)
        new = merged(old, patch)
        return old if new == old else self._put(new)

    def patch_status(self, obj, status):
        return self.patch(obj, {"status": status})

    def terminate(self, obj):
        return self.patch(obj, {"metadata": {"deletionTimestamp": "2025-06-01T00:00:00Z"}})

    def delete(self, obj):
        self.changes.append((False, self._current(obj)))
        self.cluster.remove(obj)

    def _current(self, obj):
        return self.cluster.get(obj["kind"], key(obj))

    def _put(self, obj):
        obj = merged(obj, {"metadata": {"resourceVersion": str(next(self._versions))}})
        self.cluster.put(obj)
        self.changes.append((True, obj))
        return obj
