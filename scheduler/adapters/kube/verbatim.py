"""Changes an object's metadata, and sends the rest back byte for byte.

A patch makes the API server write embedded JSON anew. If that was stored with spaces, as a claim's
parameters are by most clients that are not in Go, an immutable spec then counts as changed.
"""

from collections.abc import Mapping
from typing import Any

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Unreachable, name_request
from scheduler.model import protobuf

_PROTOBUF, _MAGIC = "application/vnd.kubernetes.protobuf", b"k8s\0"
_OBJECT = 2  # in the envelope
_METADATA = 1  # in any object
_VERSION, _ANNOTATIONS, _FINALIZERS = 6, 12, 14  # in the metadata
CHANGEABLE = {"resourceVersion", "annotations", "finalizers"}


async def put_metadata(
    client: ApiClient, path: str, changes: Mapping[str, Any], accept: str
) -> bytes:
    """Without a `resourceVersion` among the changes, the one that was read is the precondition."""
    stored = await client.request("GET", path, accept=_PROTOBUF)
    try:
        body = _changed(stored, changes)
    except (ValueError, IndexError, TypeError):
        raise Unreachable(f"the reply to {name_request('GET', path)} cannot be read") from None
    return await client.request(
        "PUT", path, body, content_type=_PROTOBUF, accept=accept, as_leader=True
    )


def _changed(stored: bytes, changes: Mapping[str, Any]) -> bytes:
    envelope = protobuf.decode(stored.removeprefix(_MAGIC))
    whole = protobuf.decode(envelope[_OBJECT][0])
    metadata = protobuf.decode(whole[_METADATA][0])
    if version := changes.get("resourceVersion"):
        metadata[_VERSION] = [version.encode()]
    if "finalizers" in changes:
        metadata[_FINALIZERS] = [each.encode() for each in changes["finalizers"]]
    for name, value in changes.get("annotations", {}).items():  # the last entry of a key wins
        metadata[_ANNOTATIONS].append(protobuf.encode({1: [name.encode()], 2: [value.encode()]}))
    whole[_METADATA] = [protobuf.encode(metadata)]
    envelope[_OBJECT] = [protobuf.encode(whole)]
    return _MAGIC + protobuf.encode(envelope)
