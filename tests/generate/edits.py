"""Changes to a store that take more than one call."""

from tests.reference.cluster import key, labels


def replacing(old, new):
    """The merge patch that turns one map into another."""
    return dict.fromkeys(old) | new


def relabel(store, obj, new):
    store.patch(obj, {"metadata": {"labels": replacing(labels(obj), new)}})


def replace(store, obj):
    if existing := store.cluster.get(obj["kind"], key(obj)):
        store.delete(existing)
    return store.create(obj)
