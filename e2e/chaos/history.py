"""Every version of every pod that the API server stored, read from etcd itself.

A watch through the API server would have gaps, since the API server is among the things broken.
"""

import json
import ssl
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPSConnection

API_SERVER_FLAGS = ["--storage-media-type=application/json", "--etcd-compaction-interval=0"]

_EVERY_KEY = b64encode(b"\0").decode()
_PODS = b"/registry/pods/"


class History:
    """`changes` has a name and a pod for each revision, or None for the pod when it is deleted."""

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

    def compact(self):
        self.read()
        self._call("kv/compaction", {"revision": self._revision, "physical": True})

    def _record(self, event):
        stored, revision = event["kv"], int(event["kv"]["mod_revision"])
        assert revision <= self._revision + 1, f"the history lacks revision {self._revision + 1}"
        self._revision = revision
        if (key := b64decode(stored["key"])).startswith(_PODS):
            pod = None if event.get("type") == "DELETE" else json.loads(b64decode(stored["value"]))
            self.changes.append((key.rpartition(b"/")[2].decode(), pod))

    def _call(self, path, body):
        with closing(self._post(path, body)) as connection:
            return json.load(connection.getresponse())

    def _post(self, path, body):
        connection = HTTPSConnection(self._address, context=self._tls, timeout=60)
        connection.request("POST", f"/v3/{path}", json.dumps(body))
        return connection
