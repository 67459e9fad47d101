"""The files of `--from`, as one snapshot. Where two hold the same object, the later wins."""

import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from scheduler.adapters.files import name_of, read_utf8
from scheduler.adapters.objects.absences import infer_missing
from scheduler.adapters.objects.batch import MAX_OBJECTS, Batch
from scheduler.adapters.objects.identity import (
    WrongObjectError,
    check_size,
    decode_whole,
    identify,
    implied_by,
    in_words,
)
from scheduler.adapters.objects.listings import EVENT_SOURCES, HEARTBEAT_NAMESPACE
from scheduler.adapters.objects.moments import Clock
from scheduler.adapters.objects.snapshot_format import KIND, check_version, is_snapshot, read_header
from scheduler.adapters.objects.splitting import files_in, split
from scheduler.model.errors import BerthError
from scheduler.model.kind import Json
from scheduler.model.snapshot import CLUSTER_SCOPED, KINDS, Document, Snapshot, decode, dig

MAX_DUMP_BYTES = 4 << 30
CHECKED_BYTES = 8 << 20
"""A file this small may be hand-written, so each object is parsed while its line is known."""

_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)


class _Meta(Struct, rename="camel", gc=False):
    name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    creation_timestamp: str | None = None


class _Type(Struct, rename="camel", gc=False):
    kind: str | None = None
    api_version: str | None = None


class _Head(_Type, gc=False):
    metadata: _Meta | None = None


class _NodeStatus(Struct, gc=False):
    allocatable: dict[str, object] | None = None


class _Node(Struct, gc=False):
    status: _NodeStatus | None = None


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_type = msgspec.json.Decoder(_Type).decode
_decode_node = msgspec.json.Decoder(_Node).decode


class Dump:
    """Objects that name no namespace go in `namespace`."""

    def __init__(self, paths: Sequence[Path], namespace: str) -> None:
        self.snapshot = Snapshot(0.0, {kind: {} for kind in KINDS})
        self.replaced: list[str] = []  # such as "Node n1"
        self._namespace = namespace
        self._clock = Clock()
        self._taken_at: list[float] = []  # of each snapshot among the files
        self._ignored: Counter[str] = Counter()
        self._listed: set[str] = set()  # kinds that were asked for, even if there are none
        self._size = self._count = 0
        for file in files_in(paths, subfolders=True):
            self._read(file)
        if not self._taken_at:
            self._refuse_if_empty(paths)
            infer_missing(self.snapshot, self._listed)
        self.snapshot.taken_at = max(self._taken_at, default=self._clock.latest())

    def _read(self, file: Path) -> None:
        source, data = name_of(file), read_utf8(file, MAX_DUMP_BYTES)
        self._size += len(data)
        if self._size > MAX_DUMP_BYTES:
            raise BerthError(f"{source} takes the files past {MAX_DUMP_BYTES:,} bytes")
        if not data or data.isspace():
            raise BerthError(f"{source} is empty")
        for batch in split(data, source):
            self._count += len(batch.objects)
            if self._count > MAX_OBJECTS:
                raise BerthError(f"{source} takes the files past {MAX_OBJECTS:,} objects")
            self._read_wrapper(batch, source)
            implied, is_checked = implied_by(batch.wrapper), len(data) <= CHECKED_BYTES
            for index, json in enumerate(batch.objects):
                try:
                    self._add(json, implied, is_checked, source)
                except _UNREADABLE as error:
                    line = batch.line_of(index)
                    raise BerthError(f"{source}, line {line}: {in_words(error)}") from None

    def _read_wrapper(self, batch: Batch, source: str) -> None:
        snapshot = self.snapshot
        if is_snapshot(batch.wrapper):
            header = read_header(batch, source)
            self._taken_at.append(self._clock.seconds(header.taken_at))
            snapshot.missing |= {k: why for k, why in (header.missing or {}).items() if k in KINDS}
            snapshot.unserved |= KINDS.keys() & (header.unserved or ())
        elif (kind := implied_by(batch.wrapper)[0]) in KINDS:
            self._listed.add(kind)
            if dig(batch.wrapper.metadata, "continue"):
                snapshot.missing[kind] = "the file has only one page of them"
            elif snapshot.missing.get(kind) == "the file has only one page of them":
                del snapshot.missing[kind]

    def _add(
        self, json: Json, implied: tuple[str | None, str | None], is_checked: bool, source: str
    ) -> None:
        if is_checked:
            decode_whole(json)
        check_size(json)
        try:
            head = _decode_head(json)
        except msgspec.ValidationError:
            other = _decode_type(json)
            if identify(other.kind or implied[0], other.api_version or implied[1]).is_known:
                raise
            head = _Head(other.kind, other.api_version)
        identity = identify(head.kind or implied[0], head.api_version or implied[1])
        kind, meta = identity.kind, head.metadata
        if not identity.is_known:
            self._ignore(kind, identity.api_version, json, source)
            return
        if identity.is_other_version:
            self.snapshot.missing[kind] = identity.version_problem()
            return
        if meta is None or not meta.name:
            raise WrongObjectError(f"this {kind} has no metadata.name")
        namespace = "" if kind in CLUSTER_SCOPED else meta.namespace or self._namespace
        key = f"{namespace}/{meta.name}" if namespace else meta.name
        try:
            is_whole = head.kind and head.api_version and meta.uid and meta.resource_version
            if not is_whole or namespace != (meta.namespace or "") or _lacks_room(kind, json):
                json = _completed(json, kind, key, namespace)
            if is_checked:
                _check(kind, json)
            self._clock.note(kind, json, meta.creation_timestamp)
        except _UNREADABLE as error:
            raise WrongObjectError(f"cannot read the {kind} {key}: {in_words(error)}") from None
        self._listed.add(kind)
        if (kind == "Lease" and namespace == HEARTBEAT_NAMESPACE) or (
            kind == "Event" and not _is_telling(decode(json))
        ):
            return
        stored = self.snapshot.objects[kind]
        if key in stored and bytes(stored[key]) != bytes(json):
            self.replaced.append(f"{kind} {key}")
        stored[key] = json
        self.snapshot.unserved.discard(kind)

    def _ignore(self, kind: str, api_version: str, json: Json, source: str) -> None:
        if kind == KIND and api_version.startswith("berth.dev/"):
            check_version(api_version, source)
            raise WrongObjectError("this snapshot has no items, so it may be cut short")
        if kind.endswith("List") and "items" in decode(json):
            raise WrongObjectError("a list's items must be a sequence of objects, and not of lists")
        self._ignored[kind] += 1

    def _refuse_if_empty(self, paths: Sequence[Path]) -> None:
        if not self._listed:
            others = [f"{kind} {why}" for kind, why in self.snapshot.missing.items()]
            others += [kind[:60] for kind, _ in self._ignored.most_common(3)]
            raise BerthError(
                f"there are no nodes or pods in {', '.join(map(name_of, paths))}"
                + (f", only {', '.join(others)}" if others else "")
                + "; give what `berth snapshot` or `kubectl get nodes,pods -A -o json` prints"
            )


def _lacks_room(kind: str, json: Json) -> bool:
    return kind == "Node" and not ((status := _decode_node(json).status) and status.allocatable)


def _completed(json: Json, kind: str, key: str, namespace: str) -> bytes:
    """With what the API server would have added."""
    document = {"apiVersion": None, "kind": None} | decode(json)
    document |= {"apiVersion": KINDS[kind].api_version, "kind": kind}
    meta = document["metadata"]
    meta["uid"] = meta.get("uid") or str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{key}"))
    meta["resourceVersion"] = meta.get("resourceVersion") or "1"
    meta.pop("namespace", None)
    if namespace:
        meta["namespace"] = namespace
    if kind == "Node" and (capacity := dig(document, "status", "capacity")):
        document["status"]["allocatable"] = document["status"].get("allocatable") or capacity
    return msgspec.json.encode(document)


def _check(kind: str, json: Json) -> None:
    try:
        KINDS[kind].parse(json)
    except (TypeError, AttributeError):
        raise WrongObjectError("a field of its spec has the wrong type") from None


def _is_telling(event: Document) -> bool:
    reason = event.get("reason")
    if not isinstance(reason, str) or reason not in EVENT_SOURCES:
        return False
    source = dig(event, "source", "component") or event.get("reportingComponent")
    return EVENT_SOURCES[reason] in (None, source)
