"""Reads and writes the control plane's etcd. The API server passes on what is written."""

import ssl
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from benchmarks.grpc import Channel, open_channel
from scheduler.model.errors import BerthError
from scheduler.sandbox.control_plane import ControlPlane

MAX_BATCH = 40  # pods, so that a transaction is well under the limit of a request

# Field numbers in etcd's rpc.proto and kv.proto.
_KEY, _PUT_VALUE, _RANGE_END, _STORED_VALUE = 1, 2, 2, 5
_FOUND, _ON_SUCCESS, _AS_PUT, _CREATE_WATCH, _EVENTS, _EVENT_ENTRY = 2, 2, 2, 1, 11, 2
_BYTES = 2  # a wire type


class Entry(NamedTuple):
    key: bytes
    value: bytes  # empty once it is deleted


class Etcd:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def get(self, key: bytes) -> bytes:
        reply = await self._channel.call("etcdserverpb.KV/Range", _field(_KEY, key))
        return _entry(dict(_fields(reply))[_FOUND]).value

    async def put(self, entry: Entry) -> None:
        await self._channel.call("etcdserverpb.KV/Put", _put(entry))

    async def put_all(self, entries: Iterable[Entry]) -> None:
        """They share one version, which a watch could not resume within: only for loading."""
        puts = (_field(_ON_SUCCESS, _field(_AS_PUT, _put(each))) for each in entries)
        await self._channel.call("etcdserverpb.KV/Txn", b"".join(puts))

    async def delete(self, key: bytes) -> None:
        await self._channel.call("etcdserverpb.KV/DeleteRange", _field(_KEY, key))

    async def watch(self, folder: bytes) -> AsyncIterator[Entry]:
        """Every change from now on under a prefix that ends in a slash, in the order of commits."""
        span = _field(_KEY, folder) + _field(_RANGE_END, folder[:-1] + b"0")
        request = _field(_CREATE_WATCH, span)
        replies = self._channel.stream("etcdserverpb.Watch/Watch", request, is_last=False)
        await anext(replies)  # says that the watch has begun
        return _changes(replies)


@asynccontextmanager
async def open_etcd(plane: ControlPlane) -> AsyncIterator[Etcd]:
    tls = ssl.create_default_context(cafile=plane.etcd_ca)
    tls.load_cert_chain(plane.etcd_pair.certificate, plane.etcd_pair.key)
    async with open_channel(plane.etcd_address, tls) as channel:
        yield Etcd(channel)


async def _changes(replies: AsyncIterator[bytes]) -> AsyncIterator[Entry]:
    async for reply in replies:
        for number, event in _fields(reply):
            if number == _EVENTS:
                yield _entry(dict(_fields(event))[_EVENT_ENTRY])
    raise BerthError("etcd ended the watch")


def _put(entry: Entry) -> bytes:
    return _field(_KEY, entry.key) + _field(_PUT_VALUE, entry.value)


def _entry(message: bytes) -> Entry:
    fields = dict(_fields(message))
    return Entry(fields[_KEY], fields.get(_STORED_VALUE, b""))


def _field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | _BYTES]) + varint(len(value)) + value


def varint(number: int) -> bytes:
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Those that hold bytes or a message. All others in these replies are numbers."""
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        size, at = _read_varint(message, at)
        if tag & 7 == _BYTES:
            yield tag >> 3, message[at : at + size]
            at += size


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    if message[at] < 128:
        return message[at], at + 1
    rest, end = _read_varint(message, at + 1)
    return message[at] & 127 | rest << 7, end
