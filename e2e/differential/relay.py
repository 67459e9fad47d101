"""Stands between kube-scheduler and the API server: reads pass, writes are only recorded.

So kube-scheduler decides on the real cluster without changing it, and Berth can be asked about
the very same state. The relay is also a preempt-only extender that changes nothing, because only
an extender is shown the victims on the nodes that were not chosen.
"""

import json
import secrets
import socket
import ssl
import threading
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.reference.cluster import key

REFUSED = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403}
CLAIMED = ("PersistentVolume", "PersistentVolumeClaim", "ResourceClaim")


@dataclass
class Writes:
    """What the first attempt on one pod tried to do. It ends with the patch of its status."""

    node: str | None = None
    status: dict | None = None
    candidates: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)
    stored: list = field(default_factory=list)  # volumes and claims
    done: threading.Event = field(default_factory=threading.Event)


class Relay(ThreadingHTTPServer):
    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plane = plane
        self.tls = ssl.create_default_context(cafile=plane.ca_file)
        # Reads carry an administrator's token, so other local users must not find the path.
        self.prefix = f"/{secrets.token_hex(16)}"
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        self.upstreams = set()
        self.ever_bound = set()  # keys of pods, from any attempt
        self.stored = []  # a write does not say which pod it is for, so ask about one at a time
        self._lock = threading.Lock()
        self._writes = defaultdict(Writes)
        self._preemptor = Writes()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        for upstream in list(self.upstreams):
            with suppress(OSError):
                upstream.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def writes(self, pod_key):
        with self._lock:
            return self._writes[pod_key]

    def answer(self, method, path, body):
        match method, path.split("/")[1:]:
            case "POST", ["preempt"]:
                self._preemptor = self._open_writes(key(body["Pod"]))
                self._preemptor.candidates = body["NodeNameToMetaVictims"]
                return 200, {"NodeNameToMetaVictims": body["NodeNameToMetaVictims"]}
            case "POST", [*_, namespace, "pods", name, "binding"]:
                self.ever_bound.add(f"{namespace}/{name}")
                self._open_writes(f"{namespace}/{name}").node = body["target"]["name"]
                return 403, REFUSED  # so that it gives the room back
            case "DELETE", [*_, namespace, "pods", name]:
                self._preemptor.deleted.add(f"{namespace}/{name}")
                return 200, {"apiVersion": "v1", "kind": "Status", "status": "Success"}
            case "PATCH", [*_, namespace, "pods", name, "status"]:
                writes = self._open_writes(f"{namespace}/{name}")
                writes.status, writes.stored = body["status"], list(self.stored)
                writes.done.set()
                return 200, {"apiVersion": "v1", "kind": "Pod"}
            case "PUT", _ if body["kind"] in CLAIMED:
                self.stored.append(body)
                # As an old version, so that kube-scheduler's cache does not take it in.
                return 200, body | {"metadata": body["metadata"] | {"resourceVersion": "1"}}
            case _, ["apis", "events.k8s.io", *_]:
                return 200, {"apiVersion": "events.k8s.io/v1", "kind": "Event"}
        return 403, REFUSED

    def _open_writes(self, pod_key):
        writes = self.writes(pod_key)
        return Writes() if writes.done.is_set() else writes


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, HTTPException):  # either side hangs up when a round ends
            super().handle()

    def parse_request(self):
        if not super().parse_request():
            return False
        if not self.path.startswith(self.server.prefix):
            self.send_error(404)
            return False
        self.path = self.path.removeprefix(self.server.prefix)
        return True

    def do_GET(self):
        relay = self.server
        headers = {"Authorization": f"Bearer {relay.plane.token}", "Accept": self.headers["Accept"]}
        address = urlsplit(relay.plane.server).netloc
        with closing(HTTPSConnection(address, context=relay.tls)) as upstream:
            upstream.request("GET", self.path, headers=headers)
            relay.upstreams.add(upstream.sock)
            response = upstream.getresponse()
            self._begin(response.status, response.headers["Content-Type"], "Connection", "close")
            while chunk := response.read1():
                self.wfile.write(chunk)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = self.server.answer(self.command, urlsplit(self.path).path, body)
        payload = json.dumps(reply).encode()
        self._begin(status, "application/json", "Content-Length", len(payload))
        self.wfile.write(payload)

    do_PATCH = do_PUT = do_DELETE = do_POST

    def log_message(self, *_):
        pass

    def _begin(self, status, content_type, *header):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header(*header)
        self.end_headers()
