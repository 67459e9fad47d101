"""The files of `-f`, as objects that know where they were written."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scheduler.adapters.files import name_of, read_utf8
from scheduler.adapters.objects.batch import Batch
from scheduler.adapters.objects.identity import (
    NESTED_LIST,
    UNREADABLE,
    WrongObjectError,
    decode_whole,
    identify,
    implied_by,
    in_words,
)
from scheduler.adapters.objects.snapshot_format import is_snapshot
from scheduler.adapters.objects.splitting import files_in, split
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import Document, Manifest

MAX_MANIFEST_BYTES = 64 << 20
MAX_MANIFESTS = 200_000


def load_manifests(paths: Sequence[Path]) -> list[Manifest]:
    manifests: list[Manifest] = []
    size = 0
    for file in files_in(paths, subfolders=False):
        source, data = name_of(file), read_utf8(file, MAX_MANIFEST_BYTES)
        if (size := size + len(data)) > MAX_MANIFEST_BYTES:
            raise BerthError(f"{source} takes the manifests past {MAX_MANIFEST_BYTES:,} bytes")
        for batch in split(data, source):
            if len(manifests) + len(batch.objects) > MAX_MANIFESTS:
                raise BerthError(f"{source} takes the manifests past {MAX_MANIFESTS:,} objects")
            manifests += _manifests(batch, source)
    if paths and not manifests:
        raise BerthError(f"there is no object in {', '.join(map(name_of, paths))}")
    return manifests


def _manifests(batch: Batch, source: str) -> Iterator[Manifest]:
    if is_snapshot(batch.wrapper):
        raise BerthError(f"{source} is a snapshot; pass it with --from")
    kind, api_version = implied_by(batch.wrapper)
    for index, json in enumerate(batch.objects):
        origin = f"{source}, line {batch.line_of(index)}"
        try:
            yield Manifest(origin, _identified(decode_whole(json), kind, api_version))
        except UNREADABLE as error:
            raise BerthError(f"{origin}: {in_words(error)}") from None


def _identified(body: Document, kind: str | None, api_version: str | None) -> Document:
    for field in ("kind", "apiVersion"):
        if not isinstance(body.get(field), str | None):
            raise WrongObjectError(f"{field} must be text")
    identity = identify(body.get("kind") or kind, body.get("apiVersion") or api_version)
    if identity.is_other_version:
        raise WrongObjectError(f"this {identity.kind} is {identity.version_problem()}")
    if identity.kind.endswith("List") and "items" in body:
        raise WrongObjectError(NESTED_LIST)
    return body | {"kind": identity.kind, "apiVersion": identity.api_version}
