"""Writes to the real API server, and keeps what it returns."""

import secrets

from tests.generate import vocabulary as words
from tests.reference.cluster import Cluster, dig, key, name, namespace


class ApiStore:
    """The store of `tests.generate.history`. Each listener is called with (object, exists)."""

    def __init__(self, api):
        self.api = api
        self.cluster = Cluster()
        self.listeners = []
        self._stale_images = set()

    def install_admission_objects(self):
        for obj in words.admission_objects():
            if not self.api.find(obj["kind"], name(obj)):
                self.api.create(obj)

    def create(self, obj):
        if obj["kind"] == "Namespace" and (old := self.api.find("Namespace", name(obj))):
            # With no controllers a namespace cannot be deleted, so rounds reuse them.
            path = self.api.path("Namespace", name(obj))
            return self._seen(self.api.request("PUT", path, old | obj))
        created = self._seen(self.api.create(obj))
        status = obj.get("status", {})
        is_kept = obj["kind"] == "Node" or status.items() <= created.get("status", {}).items()
        if not is_kept:
            return self.patch_status(created, status)
        return created

    def patch(self, obj, patch):
        return self._seen(self.api.patch(obj["kind"], name(obj), patch, namespace(obj)))

    def patch_status(self, obj, status):
        where = obj["kind"], name(obj), {"status": status}, namespace(obj)
        return self._seen(self.api.patch(*where, subresource="status"))

    def terminate(self, obj):
        """With no kubelet, a pod stays terminating. Anything else needs a finalizer."""
        self._seen(self.api.delete(obj["kind"], name(obj), namespace(obj), grace=None))

    def delete(self, obj):
        last, where = self.cluster.get(obj["kind"], key(obj)), (obj["kind"], name(obj))
        self.api.delete(*where, namespace(obj))
        if last["metadata"].get("finalizers"):
            self.api.patch(*where, {"metadata": {"finalizers": None}}, namespace(obj))
        self._note_images(last, None)
        self.cluster.remove(last)
        self._tell(last, exists=False)

    def clear(self):
        self.listeners.clear()
        for obj in self.cluster.objects():
            if obj["kind"] != "Namespace":
                self.delete(obj)

    def reread(self, kind):
        """Takes in what a live scheduler wrote."""
        for item in self.api.list(kind):
            known = self.cluster.get(kind, key(item)) or {}
            if item["metadata"]["resourceVersion"] != dig(known, "metadata", "resourceVersion"):
                self._seen(self.api.get(kind, name(item), namespace(item)))

    def refresh_image_counts(self):
        """kube-scheduler recounts an image's nodes only for a node that changed, so change them.

        Listeners are not told: Berth must get the count right without this help.
        """
        for node in self.cluster.all("Node"):
            if _image_names(node) & self._stale_images:
                mark = {"refreshed": secrets.token_hex(8)}
                self.api.patch("Node", name(node), {"metadata": {"annotations": mark}})
        self._stale_images.clear()

    def _seen(self, obj):
        self._note_images(self.cluster.get(obj["kind"], key(obj)), obj)
        self.cluster.put(obj)
        self._tell(obj, exists=True)
        return obj

    def _tell(self, obj, *, exists):
        for listener in self.listeners:
            listener(obj, exists)

    def _note_images(self, old, new):
        self._stale_images |= _image_names(old) ^ _image_names(new)


def _image_names(obj):
    return {name for image in dig(obj, "status", "images", default=[]) for name in image["names"]}
