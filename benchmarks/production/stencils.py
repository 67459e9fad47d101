"""Copies of a pod that the API server has stored, to be written straight to etcd.

Validating a pod and tracking its fields costs the server more than a scheduler spends on it, on
cores that they share. A copy is the stored protobuf, with values replaced by others as long.
"""

import json
import uuid
from dataclasses import dataclass
from datetime import datetime

from benchmarks.etcd import Entry, Etcd, varint
from benchmarks.production import manifests
from benchmarks.production.apps import App
from benchmarks.production.manifests import HOST_IP, POD_IP, SERIAL, STATUS_TIME, node_name
from scheduler.adapters.kube.client import ApiClient

POD_KEYS = b"/registry/pods/"

_NO_NODE = node_name(99_999)
_OCTETS = 150  # of three digits, from 100


@dataclass(frozen=True)
class Stencil:
    key: bytes
    uid: bytes
    created: int
    when_pending: bytes
    when_running: bytes

    def key_of(self, serial: int) -> bytes:
        return _numbered(self.key, serial)

    def pending(self, serial: int, created: int) -> Entry:
        return self._copy(self.when_pending, serial, created)

    def running(self, serial: int, created: int, node: int, updated: int) -> Entry:
        value = self.when_running.replace(_NO_NODE.encode(), node_name(node).encode())
        value = value.replace(POD_IP.encode(), _address("10", serial, 3))
        value = value.replace(HOST_IP.encode(), _address("172.16", node, 2))
        return self._copy(restamped(value, updated), serial, created)

    def _copy(self, value: bytes, serial: int, created: int) -> Entry:
        value = value.replace(self.uid, str(uuid.uuid5(uuid.NAMESPACE_OID, str(serial))).encode())
        value = value.replace(_timestamp(self.created), _timestamp(created))
        return Entry(self.key_of(serial), _numbered(value, serial))


async def cut_stencil(client: ApiClient, etcd: Etcd, app: App) -> Stencil:
    """Takes one pod through its life on the API server, and leaves nothing behind."""
    pods = f"/api/v1/namespaces/{app.namespace}/pods"
    body = json.dumps(manifests.pod(app)).encode()
    made = await client.request("POST", f"{pods}?fieldManager=kube-controller-manager", body)
    metadata = json.loads(made)["metadata"]
    name = metadata["name"]
    key = POD_KEYS + f"{app.namespace}/{name}".encode()
    pending = await etcd.get(key)
    body = json.dumps({"metadata": {"name": name}, "target": {"name": _NO_NODE}}).encode()
    await client.request("POST", f"{pods}/{name}/binding", body)
    await client.request(
        "PATCH",
        f"{pods}/{name}/status?fieldManager=kubelet",
        json.dumps({"status": manifests.running_status(app)}).encode(),
        content_type="application/merge-patch+json",
    )
    running = await etcd.get(key)
    await etcd.delete(key)
    created = int(datetime.fromisoformat(metadata["creationTimestamp"]).timestamp())
    return Stencil(key, metadata["uid"].encode(), created, pending, running)


def restamped(value: bytes, now: int) -> bytes:
    """A stored pod or node, as its kubelet would report it `now`."""
    return value.replace(_timestamp(STATUS_TIME), _timestamp(now))


def _numbered(value: bytes, serial: int) -> bytes:
    return value.replace(SERIAL.encode(), b"%0*d" % (len(SERIAL), serial))


def _address(network: str, number: int, octets: int) -> bytes:
    host = [str(100 + number // _OCTETS**at % _OCTETS) for at in range(octets)]
    return ".".join([network, *host]).encode()


def _timestamp(seconds: int) -> bytes:
    """Protobuf's first field, as a varint: five bytes from 1978 to 3058."""
    return b"\x08" + varint(seconds)
