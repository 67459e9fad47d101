"""The control plane's etcd, through its JSON gateway. The API server follows what is written."""

import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Self

import aiohttp
import msgspec

from benchmarks.objects import Json
from scheduler.model.errors import BerthError
from scheduler.sandbox.control_plane import ControlPlane

MAX_BATCH = 100  # etcd takes 128 writes and 1.5 MiB in a transaction
_LONGEST_LINE = 64 << 20


class Entry(msgspec.Struct):
    key: bytes
    value: bytes = b""


class Change(msgspec.Struct):
    kv: Entry
    type: str = "PUT"


class _Range(msgspec.Struct):
    kvs: list[Entry]


class _Changes(msgspec.Struct):
    events: list[Change] = []
    canceled: bool = False


class _Line(msgspec.Struct):
    result: _Changes


class Etcd:
    def __init__(self, plane: ControlPlane) -> None:
        self._url = f"https://{plane.etcd_address}"
        self._tls = ssl.create_default_context(cafile=plane.etcd_ca)
        self._tls.load_cert_chain(plane.etcd_pair.certificate, plane.etcd_pair.key)

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            self._url,
            connector=aiohttp.TCPConnector(ssl=self._tls),
            timeout=aiohttp.ClientTimeout(),
            read_bufsize=_LONGEST_LINE,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def get(self, key: bytes) -> bytes:
        reply = await self._call("range", {"key": key})
        return msgspec.json.decode(reply, type=_Range).kvs[0].value

    async def put(self, entry: Entry) -> None:
        await self._call("put", entry)

    async def put_all(self, entries: Iterable[Entry]) -> None:
        """They share one version, which a watch could not resume within: only for loading."""
        await self._call("txn", {"success": [{"request_put": each} for each in entries]})

    async def delete(self, key: bytes) -> None:
        await self._call("deleterange", {"key": key})

    @asynccontextmanager
    async def watch(self, folder: bytes) -> AsyncIterator[AsyncIterator[Change]]:
        """Every change from now on under a prefix that ends in a slash, in the order of commits."""
        span = {"key": folder, "range_end": folder[:-1] + b"0"}
        body = msgspec.json.encode({"create_request": span})
        async with self._session.post("/v3/watch", data=body) as reply:
            await reply.content.readline()  # says that the watch has begun
            yield _changes(reply.content)

    async def _call(self, verb: str, request: Json | Entry) -> bytes:
        async with self._session.post(f"/v3/kv/{verb}", data=msgspec.json.encode(request)) as reply:
            body = await reply.read()
        if not reply.ok:
            raise BerthError(f"etcd refused a {verb}: {body[:200].decode(errors='replace')}")
        return body


async def _changes(lines: aiohttp.StreamReader) -> AsyncIterator[Change]:
    async for line in lines:
        result = msgspec.json.decode(line, type=_Line).result
        if result.canceled:
            break
        for change in result.events:
            yield change
    raise BerthError("etcd ended the watch")
