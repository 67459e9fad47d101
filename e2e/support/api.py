"""A blocking client for tests. Objects are plain dicts; a resource is named by plural or by kind.

api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": ...})
api.patch("nodes", "a", {"status": ...}, subresource="status")
node = wait_until(lambda: api.get("pods", "web")["spec"].get("nodeName"))
"""

import time
from typing import NamedTuple
from urllib.parse import urlencode

from scheduler.sandbox.client import Client, RequestError

__all__ = ["Api", "RequestError", "wait_until"]


def wait_until(condition, description=None, *, timeout=60):
    """Return the first truthy value of `condition()`. The timeout only bounds a failure."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {description or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


class Resource(NamedTuple):
    root: str
    plural: str
    namespaced: bool


_ADMISSION_TRIES = 40


class Api(Client):
    """Failures raise RequestError, which has `.status`. Use one instance per thread."""

    def __init__(self, plane):
        super().__init__(plane.server, plane.token, plane.ca_file)
        self.plane, self.server = plane, plane.server
        self.kubeconfig = plane.kubeconfig
        self._resources = {}

    def create(self, body):
        namespace = body["metadata"].get("namespace", "default")
        path = self.path(body["kind"], namespace=namespace)
        for _ in range(_ADMISSION_TRIES):
            try:
                return self.request("POST", path, body)
            except RequestError as error:
                if "no PriorityClass with name" not in str(error):
                    raise
            time.sleep(0.05)  # admission reads them from a cache
        return self.request("POST", path, body)

    def get(self, resource, name, namespace="default"):
        return self.request("GET", self.path(resource, name, namespace))

    def find(self, resource, name, namespace="default"):
        """Like `get`, but None if there is no such object."""
        try:
            return self.get(resource, name, namespace)
        except RequestError as error:
            if error.status != 404:
                raise
            return None

    def list(self, resource, namespace=None, **query):
        """The items, from every namespace by default. `query` takes labelSelector and the like."""
        path = self.path(resource, namespace=namespace)
        return self.request("GET", f"{path}?{urlencode(query)}")["items"]

    def patch(self, resource, name, patch, namespace="default", *, subresource="", kind="merge"):
        """`kind` is "merge", "strategic-merge" or "json"."""
        path = self.path(resource, name, namespace, subresource)
        return self.request("PATCH", path, patch, content_type=f"application/{kind}-patch+json")

    def delete(self, resource, name, namespace="default", *, grace=0):
        """Delete at once by default. With `grace=None` a pod gets its own grace period."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        return self.request("DELETE", self.path(resource, name, namespace), options)

    def bind(self, name, node, namespace="default"):
        binding = {"metadata": {"name": name}, "target": {"name": node}}
        return self.request("POST", self.path("pods", name, namespace, "binding"), binding)

    def allows(self, user, verb, resource, **attributes):
        """`attributes` takes group and subresource."""
        asked = {"verb": verb, "resource": resource, **attributes}
        review = {"spec": {"user": user, "resourceAttributes": asked}}
        return self.request("POST", self.path("subjectaccessreviews"), review)["status"]["allowed"]

    def serves(self, resource):
        if resource not in self._resources:
            self._discover()
        return resource in self._resources

    def path(self, resource, name="", namespace=None, subresource=""):
        assert self.serves(resource), f"the API server has no {resource}"
        root, plural, namespaced = self._resources[resource]
        scope = f"namespaces/{namespace}" if namespaced and namespace else ""
        return "/".join(filter(None, [root, scope, plural, name, subresource]))

    def _discover(self):
        groups = self.request("GET", "/apis")["groups"]
        versions = [f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups]
        # The core group goes first, so "events" are the ones that kubectl describe shows.
        for root in ["/api/v1", *versions]:
            for entry in self.request("GET", root)["resources"]:
                if "/" not in entry["name"]:
                    resource = Resource(root, entry["name"], entry["namespaced"])
                    self._resources.setdefault(entry["name"], resource)
                    self._resources.setdefault(entry["kind"], resource)
