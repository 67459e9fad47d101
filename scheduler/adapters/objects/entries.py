"""One object of a dump, made fit to keep. One that an API server stored is never decoded whole."""

import uuid

import msgspec
from msgspec import Struct

from scheduler.adapters.objects.identity import (
    UNREADABLE,
    Identity,
    Implied,
    WrongObjectError,
    check_size,
    identify,
    in_words,
)
from scheduler.adapters.objects.listings import EVENT_SOURCES, HEARTBEAT_NAMESPACE
from scheduler.model.kind import Json
from scheduler.model.snapshot import CLUSTER_SCOPED, KINDS, decode, dig, type_of

_HEAD_BYTES = 4096


class _Meta(Struct, rename="camel", gc=False):
    name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    creation_timestamp: str | None = None


class _Type(Struct, rename="camel", gc=False):
    kind: str | None = None
    api_version: str | None = None


class Head(_Type, gc=False):
    metadata: _Meta | None = None


class _NodeStatus(Struct, gc=False):
    allocatable: dict[str, object] | None = None


class _Node(Struct, gc=False):
    status: _NodeStatus | None = None


class Entry(Struct, gc=False):
    key: str
    json: Json
    created: str | None
    is_handwritten: bool


_decode_head = msgspec.json.Decoder(Head).decode
_decode_type = msgspec.json.Decoder(_Type).decode
_decode_node = msgspec.json.Decoder(_Node).decode


def read_head(json: Json, implied: Implied) -> tuple[Identity, Head]:
    check_size(json)
    try:
        head = (len(json) > _HEAD_BYTES and _head_before_spec(json)) or _decode_head(json)
    except msgspec.ValidationError:
        other = _decode_type(json)
        if identify(other.kind or implied[0], other.api_version or implied[1]).is_known:
            raise
        head = Head(other.kind, other.api_version)
    return identify(head.kind or implied[0], head.api_version or implied[1]), head


def _head_before_spec(json: Json) -> Head | None:
    """That is where kubectl puts it, and so most of a pod need not be looked at."""
    start, spec, _ = bytes(memoryview(json)[:_HEAD_BYTES]).partition(b'"spec":')
    try:
        head = _decode_head(start + spec + b"0}")
    except msgspec.DecodeError:
        return None
    return head if head.kind and head.api_version and head.metadata else None


def read_entry(kind: str, head: Head, json: Json, namespace: str) -> Entry:
    """`namespace` is for an object that names none."""
    meta = head.metadata
    if meta is None or not meta.name:
        raise WrongObjectError(f"this {kind} has no metadata.name")
    namespace = "" if kind in CLUSTER_SCOPED else meta.namespace or namespace
    key = f"{namespace}/{meta.name}" if namespace else meta.name
    is_whole = meta.uid and meta.resource_version and namespace == (meta.namespace or "")
    if not is_whole or (kind == "Node" and not _has_allocatable(json)):
        json = _completed(json, kind, key, namespace)
    if not (head.kind and head.api_version):
        json = b",".join((memoryview(json)[:-1], msgspec.json.encode(type_of(kind))[1:]))
    return Entry(key, json, meta.creation_timestamp, not (meta.uid or meta.resource_version))


def check_readable(kind: str, entry: Entry) -> None:
    try:
        KINDS[kind].parse(entry.json)
    except UNREADABLE as error:
        raise WrongObjectError(f"{kind} {entry.key}: {in_words(error)}") from None


def is_wanted(kind: str, entry: Entry) -> bool:
    """What the field selectors of `listings.py` would let through."""
    if kind == "Lease":
        return not entry.key.startswith(f"{HEARTBEAT_NAMESPACE}/")
    if kind != "Event":
        return True
    event = decode(entry.json)
    source = dig(event, "source", "component") or event.get("reportingComponent")
    reason = str(event.get("reason"))
    return reason in EVENT_SOURCES and EVENT_SOURCES[reason] in (None, source)


def _has_allocatable(json: Json) -> bool:
    status = _decode_node(json).status
    return bool(status and status.allocatable)


def _completed(json: Json, kind: str, key: str, namespace: str) -> bytes:
    """With what the API server would have added."""
    document = decode(json)
    meta = document["metadata"]
    meta["uid"] = meta.get("uid") or str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{key}"))
    meta["resourceVersion"] = meta.get("resourceVersion") or "1"
    meta.pop("namespace", None)
    if namespace:
        meta["namespace"] = namespace
    if kind == "Node" and (capacity := dig(document, "status", "capacity")):
        document["status"]["allocatable"] = document["status"].get("allocatable") or capacity
    return msgspec.json.encode(document)
