"""One HTTP exchange, never repeated or redirected.

Requests are written as bytes and replies read by aiohttp's parser. ClientSession would cost
twice the CPU, and it sends a PUT or DELETE again when a connection breaks.
"""

import base64
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from aiohttp import StreamReader
from aiohttp.http import HttpProcessingError, RawResponseMessage
from yarl import URL

from scheduler.adapters.kube.connections import Link, Pool
from scheduler.adapters.kube.credentials import Credentials, Proof
from scheduler.adapters.kube.errors import OutcomeUnknown, TooLarge, name_request

REPLY_SECONDS = 65.0  # The server gives up after 60, and says why.
MAX_REPLY_BYTES = 64 << 20
_BROKEN = (aiohttp.ClientError, aiohttp.EofStream, HttpProcessingError, OSError, RuntimeError)

Read = Callable[[], Awaitable[bytes]]


class Failed(NamedTuple):
    """A reply other than 2xx."""

    code: int
    retry_after: str | None
    body: bytes


class Transport:
    """Raises Unreachable before anything is written, and OutcomeUnknown after."""

    def __init__(self, credentials: Credentials) -> None:
        self._pool = Pool(credentials)
        self._server = credentials.server
        self.last_date: tuple[str, float] | None = None  # a Date header, and time.monotonic() then
        url = URL(credentials.server)
        self._prefix = url.raw_path.rstrip("/")
        headers = [("Host", url.host_port_subcomponent), ("User-Agent", "berth")]
        headers += credentials.impersonation
        if (proxy := credentials.proxy) and url.scheme == "http":
            # With no TLS there is no tunnel: the proxy reads each request.
            self._prefix = credentials.server
            if proxy.user:
                login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode())
                headers.append(("Proxy-Authorization", f"Basic {login.decode()}"))
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers)

    async def close(self) -> None:
        await self._pool.close()

    async def send(
        self, proof: Proof, method: str, path: str, accept: str, content_type: str, body: bytes
    ) -> bytes | Failed:
        request = self._encode(proof, method, path, accept, content_type, body)
        link = self._pool.reuse(proof.tls) or await self._pool.connect(proof.tls)
        try:
            message, payload = await _exchange(link, request, REPLY_SECONDS)
            if method == "GET":
                self._note_date(message)
            content = await _read_all(link, payload)
        except BaseException as error:
            self._abandon(link, error, method, path)
            raise
        self._pool.release(link)
        return content if message.code < 300 else _failed(message, content)

    @asynccontextmanager
    async def stream(
        self, proof: Proof, path: str, accept: str, silence: float
    ) -> AsyncIterator[Read | Failed]:
        async def read() -> bytes:
            link.deadline = time.monotonic() + silence
            try:
                return await _read_some(link, payload)
            except _BROKEN as error:
                self._abandon(link, error, "GET", path)
                raise
            finally:
                link.deadline = math.inf

        request = self._encode(proof, "GET", path, accept, "", b"")
        link = self._pool.reuse(proof.tls) or await self._pool.connect(proof.tls)
        try:
            message, payload = await _exchange(link, request, silence)
            self._note_date(message)
            content = None if message.code < 300 else await _read_all(link, payload)
        except BaseException as error:
            self._abandon(link, error, "GET", path)
            raise
        try:
            yield read if content is None else _failed(message, content)
        finally:
            if payload.at_eof():
                self._pool.release(link)
            else:
                self._pool.discard(link)

    def _note_date(self, message: RawResponseMessage) -> None:
        if date := message.headers.get("Date"):
            self.last_date = date, time.monotonic()

    def _encode(
        self, proof: Proof, method: str, path: str, accept: str, content_type: str, body: bytes
    ) -> bytes:
        if not (path.isascii() and path.isprintable()) or " " in path:
            path = quote(path, safe="/?&=%:,@+")
        if not (method.isalpha() and accept.isprintable() and content_type.isprintable()):
            raise ValueError("a method or media type has an illegal character")
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}Accept: {accept}\r\n"
        if proof.token:
            head += f"Authorization: Bearer {proof.token}\r\n"
        if body or method != "GET":
            head += f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n"
        return f"{head}\r\n".encode() + body

    def _abandon(self, link: Link, error: BaseException, method: str, path: str) -> None:
        """Closes the connection, and raises OutcomeUnknown if `error` is its own failure."""
        self._pool.discard(link)
        if link.timed_out or not isinstance(error, Exception):
            # It timed out here or in the caller. Whatever silenced it has the others too.
            self._pool.discard_idle()
        if not isinstance(error, _BROKEN):
            return
        if link.timed_out:
            what = "it fell silent"
        elif isinstance(error, HttpProcessingError):
            what = "what it sent is not HTTP"
        else:
            what = "the connection broke"
        raise OutcomeUnknown(
            f"no full reply to {name_request(method, path)} from {self._server}: {what}; "
            "check the API server and the network to it"
        ) from None


async def _exchange(
    link: Link, request: bytes, seconds: float
) -> tuple[RawResponseMessage, StreamReader]:
    link.deadline = time.monotonic() + seconds
    link.transport.write(request)
    while True:
        message, payload = await link.protocol.read()
        if message.code >= 200:
            return message, payload


async def _read_some(link: Link, payload: StreamReader) -> bytes:
    chunk = await payload.readany()
    if link.timed_out:
        # A reply without a length ends with its connection, so our own cut would pass for that.
        raise TimeoutError
    return chunk


async def _read_all(link: Link, payload: StreamReader) -> bytes:
    chunks = []
    size = 0
    while not payload.at_eof():
        chunks.append(await _read_some(link, payload))
        size += len(chunks[-1])
        if size > MAX_REPLY_BYTES:
            raise TooLarge(f"a reply is larger than the limit of {MAX_REPLY_BYTES:,} bytes")
    return b"".join(chunks)


def _failed(message: RawResponseMessage, content: bytes) -> Failed:
    return Failed(message.code, message.headers.get("Retry-After"), content)
