"""The file that `berth snapshot` writes: one JSON document, with an object on each line."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from scheduler.adapters.objects.batch import Batch, Wrapper
from scheduler.adapters.objects.identity import in_words
from scheduler.adapters.objects.moments import seconds_of
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import KINDS, Snapshot

API_VERSION = "berth.dev/v1alpha1"
KIND = "Snapshot"

_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


class Header(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    taken_at: datetime
    missing: dict[str, str] | None = None
    unserved: list[str] | None = None
    count: int | None = None  # of items. Unlike JSON, a YAML copy that is cut short still parses.


def is_snapshot(wrapper: Wrapper) -> bool:
    return wrapper.kind == KIND and str(wrapper.api_version).startswith("berth.dev/")


def check_version(api_version: str, source: str) -> None:
    if api_version != API_VERSION:
        raise BerthError(
            f"{source} is a snapshot in the format {api_version[:60]}, and this Berth reads only "
            f"{API_VERSION}; upgrade Berth"
        )


def read_header(batch: Batch, source: str) -> Header:
    check_version(batch.wrapper.api_version, source)
    try:
        fields = msgspec.to_builtins(msgspec.structs.replace(batch.wrapper, items=None))
        header = msgspec.convert(fields, Header)
        seconds_of(header.taken_at)
    except OverflowError:
        raise BerthError(f"{source}: takenAt: out of range") from None
    except msgspec.ValidationError as error:
        raise BerthError(f"{source}: {in_words(error)}") from None
    if header.count is not None and len(batch.objects) < header.count:
        raise BerthError(
            f"{source} is cut short: it has {len(batch.objects):,} of its {header.count:,} "
            "objects; if you removed some on purpose, remove `count` too"
        )
    return header


def encode_snapshot(snapshot: Snapshot) -> Iterator[bytes]:
    """In pieces. The same snapshot gives the same bytes."""
    header = Header(
        API_VERSION,
        KIND,
        datetime.fromtimestamp(snapshot.taken_at, UTC),
        dict(sorted(snapshot.missing.items())),
        sorted(snapshot.unserved),
        sum(len(snapshot.of(kind)) for kind in KINDS),
    )
    yield _harmless(msgspec.json.encode(header)[:-1]) + b',"items":['
    separator = b"\n"
    for kind in KINDS:
        for json in snapshot.of(kind).values():
            yield _harmless(separator + json)
            separator = b",\n"
    yield b"\n]}\n"


def _harmless(json: bytes) -> bytes:
    """JSON would let a terminal's 8-bit controls through."""
    return json if json.isascii() else _CONTROL.sub(lambda each: b"\\u%04x" % each[1][0], json)
