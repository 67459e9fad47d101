"""Every version of every pod, volume, claim and Lease that was stored, read from etcd itself.

A watch through the API server would have gaps, since the API server is among the things broken.
"""

import json
import ssl
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPSConnection

from e2e.chaos.grants import DEVICE_CLAIMS, VOLUME_CLAIMS, VOLUMES

API_SERVER_FLAGS = ["--storage-media-type=application/json", "--etcd-compaction-interval=0"]

_EVERY_KEY = b64encode(b"\0").decode()
_RECORDED = ("pods", "leases", VOLUMES, VOLUME_CLAIMS, DEVICE_CLAIMS)


class History:
    """`changes` has a resource, a name and an object for each revision; None for a deleted one."""

    def __init__(self, plane):
        self._address = plane.etcd_address
        self._tls = ssl.create_default_context(cafile=plane.etcd_ca)
        self._tls.load_cert_chain(*plane.etcd_pair)
        self._revision = 1
        self.changes = []

    def read(self):
        latest = int(self._call("kv/range", {"key": _EVERY_KEY})["header"]["revision"])
        everything = {"key": _EVERY_KEY, "range_end": _EVERY_KEY}
        request = {"create_request": everything | {"start_revision": self._revision + 1}}
        with closing(self._post("watch", request)) as connection:
            lines = connection.getresponse()
            while self._revision < latest:
                for event in json.loads(lines.readline())["result"].get("events", []):
                    self._record(event)

    def of_pods(self):
        return [(name, pod) for resource, name, pod in self.changes if resource == "pods"]

    def compact(self):
        self.read()
        self._call("kv/compaction", {"revision": self._revision, "physical": True})

    def _record(self, event):
        stored, revision = event["kv"], int(event["kv"]["mod_revision"])
        assert revision <= self._revision + 1, f"the history lacks revision {self._revision + 1}"
        self._revision = revision
        resource, *path = b64decode(stored["key"]).decode().removeprefix("/registry/").split("/")
        if resource in _RECORDED and not path[-1].startswith("apiserver-"):  # its own Lease
            obj = None if event.get("type") == "DELETE" else json.loads(b64decode(stored["value"]))
            self.changes.append((resource, path[-1], obj))

    def _call(self, path, body):
        with closing(self._post(path, body)) as connection:
            return json.load(connection.getresponse())

    def _post(self, path, body):
        connection = HTTPSConnection(self._address, context=self._tls, timeout=60)
        connection.request("POST", f"/v3/{path}", json.dumps(body))
        return connection
