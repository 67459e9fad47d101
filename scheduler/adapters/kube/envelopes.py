"""Splits list pages and watch streams into objects, without decoding the objects."""

import re
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from scheduler.model.errors import BerthError

MAX_LINE_BYTES = 16 << 20
MAX_DEPTH = 200

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')


class Garbled(BerthError):
    """What came is not a list or a watch stream."""


class Metadata(Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class Stub(Struct, gc=False):
    """What even an unreadable object can tell."""

    metadata: Metadata


class _PageMetadata(Struct, rename="camel"):
    resource_version: str
    next_page: str = field(default="", name="continue")


class Page(Struct):
    metadata: _PageMetadata
    items: list[Raw] | None


class Event(Struct, gc=False):
    type: str
    object: Raw


T = TypeVar("T")
_decode_page = msgspec.json.Decoder(Page).decode
_decode_events = msgspec.json.Decoder(Event).decode_lines
_decode_stub = msgspec.json.Decoder(Stub).decode


def read_page(data: bytes) -> Page:
    return _decode(_decode_page, data)


def read_stub(data: Raw) -> Stub:
    return _decode(_decode_stub, bytes(data))


class EventReader:
    """Takes a stream in chunks that end anywhere."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        end = chunk.rfind(b"\n") + 1
        if not self._partial and end == len(chunk):
            return _decode(_decode_events, chunk)
        if len(self._partial) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
            raise Garbled(f"a watch event is larger than the limit of {MAX_LINE_BYTES:,} bytes")
        if not end:
            self._partial += chunk
            return []
        lines = b"".join((self._partial, memoryview(chunk)[:end]))
        self._partial = bytearray(chunk[end:])
        return _decode(_decode_events, lines)


def _decode(decode: Callable[[bytes], T], data: bytes) -> T:
    try:
        try:
            return decode(data)
        except RecursionError:
            return decode(_prune(data))
    except (msgspec.DecodeError, ValueError) as error:
        raise Garbled(
            f"the reply is not Kubernetes JSON ({error}); check that the server is an API server"
        ) from None


def _prune(data: bytes) -> bytes:
    """Replaces all below MAX_DEPTH with null.

    Free-form fields such as managedFields may nest deeper than Python can follow, and one such
    object must not cost its neighbours their page.
    """
    kept = []
    start = depth = 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept += [data[start : token.start()], b"null"]
        elif token[0] in b"]}":
            if depth == MAX_DEPTH:
                start = token.end()
            depth -= 1
    return b"".join(kept) + (data[start:] if depth < MAX_DEPTH else b"")
