"""As much of gRPC and HTTP/2 as a loopback etcd needs, at a fraction of its JSON gateway's cost.

Headers are never decoded, so a failed call shows only as a missing reply. A request may have
1 MiB, and a connection receives 2 GiB.
"""

import asyncio
import ssl
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from scheduler.model.errors import BerthError

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SETTING = 4
_FIRST_WINDOW, _LARGEST_WINDOW = 2**16 - 1, 2**31 - 1
_FRAME_BYTES = 16384
_CALLS_AT_ONCE = 100
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_HEAD, _MESSAGE_HEAD = struct.Struct(">3sBBI"), struct.Struct(">?I")


class Channel:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._stream_ids = count(1, 2)
        self._streams: dict[int, asyncio.Queue[bytes | None]] = {}  # None ends one
        self._window, self._window_grew = _FIRST_WINDOW, asyncio.Event()
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._is_closed = False
        settings = struct.pack(">HI", _INITIAL_WINDOW_SETTING, _LARGEST_WINDOW)
        growth = (_LARGEST_WINDOW - _FIRST_WINDOW).to_bytes(4)
        writer.write(
            _PREFACE + _frame(_SETTINGS, 0, 0, settings) + _frame(_WINDOW_UPDATE, 0, 0, growth)
        )

    async def call(self, method: str, request: bytes) -> bytes:
        async with self._slots:
            replies = [each async for each in self.stream(method, request, is_last=True)]
        if not replies:
            raise BerthError(f"{method} failed, or the connection broke")
        return replies[0]

    async def stream(self, method: str, request: bytes, *, is_last: bool) -> AsyncIterator[bytes]:
        """The replies. With `is_last`, the server is told that no other request follows."""
        body = _MESSAGE_HEAD.pack(False, len(request)) + request
        while self._window < len(body) and not self._is_closed:
            self._window_grew.clear()
            await self._window_grew.wait()
        if self._is_closed:
            return
        self._window -= len(body)
        stream = next(self._stream_ids)
        chunks = self._streams[stream] = asyncio.Queue()
        frames = [_frame(_HEADERS, _END_HEADERS, stream, _headers(method))]
        for at in range(0, len(body), _FRAME_BYTES):
            ends = is_last and at + _FRAME_BYTES >= len(body)
            frames.append(_frame(_DATA, _END_STREAM * ends, stream, body[at : at + _FRAME_BYTES]))
        self._writer.write(b"".join(frames))
        received, start = bytearray(), _MESSAGE_HEAD.size
        while (chunk := await chunks.get()) is not None:
            received += chunk
            while len(received) >= (end := start + int.from_bytes(received[1:start])):
                yield bytes(received[start:end])
                del received[:end]

    async def receive(self, reader: asyncio.StreamReader) -> None:
        try:
            while True:
                size, kind, flags, stream = _FRAME_HEAD.unpack(
                    await reader.readexactly(_FRAME_HEAD.size)
                )
                self._take(kind, flags, stream, await reader.readexactly(int.from_bytes(size)))
        except (asyncio.IncompleteReadError, OSError):
            self._is_closed = True
            self._window_grew.set()
            for chunks in self._streams.values():
                chunks.put_nowait(None)

    def _take(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            self._writer.write(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _WINDOW_UPDATE and stream == 0:
            self._window += int.from_bytes(payload)
            self._window_grew.set()
        elif kind in (_DATA, _HEADERS, _RESET) and stream in self._streams:
            if kind == _DATA:
                self._streams[stream].put_nowait(payload)
            if kind == _RESET or flags & _END_STREAM:
                self._streams.pop(stream).put_nowait(None)


@asynccontextmanager
async def open_channel(address: str, tls: ssl.SSLContext) -> AsyncIterator[Channel]:
    tls.set_alpn_protocols(["h2"])
    host, port = address.split(":")
    reader, writer = await asyncio.open_connection(host, port, ssl=tls)
    channel = Channel(writer)
    receiving = asyncio.create_task(channel.receive(reader))
    try:
        yield channel
    finally:
        receiving.cancel()
        writer.transport.abort()


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return _FRAME_HEAD.pack(len(payload).to_bytes(3), kind, flags, stream) + payload


def _headers(method: str) -> bytes:
    """As HPACK's plain literals."""
    pairs = {
        ":method": "POST",
        ":scheme": "https",
        ":authority": "localhost",
        ":path": f"/{method}",
        "content-type": "application/grpc",
    }
    return "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in pairs.items()).encode()
