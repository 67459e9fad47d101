"""A cluster as the JSON objects that an API server holds."""

from collections import defaultdict


def dig(obj, *path, default=None):
    for step in path:
        obj = (obj or {}).get(step)
    return default if obj is None else obj


def name(obj):
    return obj["metadata"]["name"]


def namespace(obj):
    return obj["metadata"].get("namespace", "")


def key(obj):
    return f"{namespace(obj)}/{name(obj)}" if namespace(obj) else name(obj)


def labels(obj):
    return obj["metadata"].get("labels") or {}


def annotations(obj):
    return obj["metadata"].get("annotations") or {}


def is_controlled_by(obj, owner):
    references = obj["metadata"].get("ownerReferences", [])
    uid = owner["metadata"].get("uid")
    return any(each.get("controller") and each["uid"] == uid for each in references)


def priority(pod):
    return pod["spec"].get("priority", 0)


def is_terminating(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_finished(pod):
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def nominated_node(pod):
    return dig(pod, "status", "nominatedNodeName")


def condition(pod, kind):
    found = (c for c in dig(pod, "status", "conditions", default=[]) if c["type"] == kind)
    return next(found, {})


class Cluster:
    def __init__(self, objects=()):
        self._objects = defaultdict(dict)
        for obj in objects:
            self.put(obj)

    def put(self, obj):
        self._objects[obj["kind"]][key(obj)] = obj

    def remove(self, obj):
        del self._objects[obj["kind"]][key(obj)]

    def get(self, kind, object_key):
        return self._objects[kind].get(object_key)

    def all(self, kind):
        return list(self._objects[kind].values())

    def objects(self):
        return [obj for of_kind in self._objects.values() for obj in of_kind.values()]

    def placed(self):
        """(pod, node) for each pod that holds room on a node that exists."""
        return [(pod, node) for pod, node in self._bound() if node]

    def stranded(self):
        """(pod, None) for each that would, but for its node being gone."""
        return [(pod, node) for pod, node in self._bound() if not node]

    def _bound(self):
        hosts = ((pod, pod["spec"].get("nodeName")) for pod in self.all("Pod"))
        return [
            (pod, self.get("Node", host)) for pod, host in hosts if host and not is_finished(pod)
        ]

    def namespace_labels(self, namespace_name):
        found = self.get("Namespace", namespace_name)
        return labels(found) if found else {}
