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
        if "status" in obj and obj["kind"] != "Node":  # only a node may bring its own
            return self.patch_status(created, obj["status"])
        return created

    def patch(self, obj, patch):
        return self._seen(self.api.patch(obj["kind"], name(obj), patch, namespace(obj)))

    def patch_status(self, obj, status):
        where = obj["kind"], name(obj), {"status": status}, namespace(obj)
        return self._seen(self.api.patch(*where, subresource="status"))

    def terminate(self, pod):
        """With no kubelet, the pod stays terminating."""
        self._seen(self.api.delete("Pod", name(pod), namespace(pod), grace=None))

    def delete(self, obj):
        self.api.delete(obj["kind"], name(obj), namespace(obj))
        last = self.cluster.get(obj["kind"], key(obj))
        self._note_images(last, None)
        self.cluster.remove(last)
        self._tell(last, exists=False)

    def clear(self):
        self.listeners.clear()
        for obj in self.cluster.objects():
            if obj["kind"] != "Namespace":
                self.delete(obj)

    def reread_pods(self):
        """Takes in what a live scheduler wrote."""
        for item in self.api.list("Pod"):
            pod = item | {"apiVersion": "v1", "kind": "Pod"}
            if pod != self.cluster.get("Pod", key(pod)):
                self._seen(pod)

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
