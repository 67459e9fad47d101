"""One HTTP exchange, never repeated or redirected, with failures sorted by what was sent."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from scheduler.adapters.kube.credentials import Credentials, Proof
from scheduler.adapters.kube.errors import (
    ApiError,
    OutcomeUnknown,
    TooLarge,
    Unreachable,
    one_line,
)

CONNECT_SECONDS = 10.0
REPLY_SECONDS = 65.0  # The server gives up after 60, and says why.
MAX_REPLY_BYTES = 64 << 20
_FAILURES = (aiohttp.ClientError, HttpProcessingError, OSError)

Read = Callable[[], Awaitable[bytes]]


class Reply(NamedTuple):
    code: int
    retry_after: str | None
    body: bytes


class Transport:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding",),
            auto_decompress=False,
        )
        # Otherwise a PUT or DELETE is sent again when the connection breaks.
        self._session._retry_connection = False

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        proof: Proof,
        method: str,
        path: str,
        body: bytes | None,
        content_type: str,
        accept: str,
    ) -> Reply:
        try:
            async with self._open(
                proof, method, path, body, content_type, accept, REPLY_SECONDS
            ) as r:
                return Reply(r.status, r.headers.get("Retry-After"), await _read(r))
        except _FAILURES as error:
            raise self._explain(error, method, path) from None

    @asynccontextmanager
    async def stream(self, proof: Proof, path: str, silence: float) -> AsyncIterator[Read | Reply]:
        async def read() -> bytes:
            try:
                return await response.content.readany()
            except _FAILURES as error:
                raise self._explain(error, "GET", path) from None

        try:
            response = await self._open(proof, "GET", path, None, "", "application/json", silence)
            body = None if response.status == 200 else await _read(response)
        except _FAILURES as error:
            raise self._explain(error, "GET", path) from None
        async with response:
            retry_after = response.headers.get("Retry-After")
            yield read if body is None else Reply(response.status, retry_after, body)

    def _open(
        self,
        proof: Proof,
        method: str,
        path: str,
        body: bytes | None,
        content_type: str,
        accept: str,
        silence: float,
    ) -> "aiohttp.client._RequestContextManager":
        credentials = self._credentials
        headers = [("User-Agent", "berth"), ("Accept", accept), *credentials.impersonation]
        if body is not None:
            headers.append(("Content-Type", content_type))
        if proof.token:
            headers.append(("Authorization", f"Bearer {proof.token}"))
        return self._session.request(
            method,
            URL(credentials.server + path, encoded=True),
            data=body,
            headers=headers,
            allow_redirects=False,
            ssl=proof.tls or True,
            server_hostname=credentials.server_name if proof.tls else None,
            proxy=credentials.proxy,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence),
        )

    def _explain(self, error: Exception, method: str, path: str) -> ApiError:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Unreachable(
                f"cannot reach the API server at {self._credentials.server}: {one_line(str(error))}"
            )
        return OutcomeUnknown(f"no reply to {method} {path}: {type(error).__name__}")


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise TooLarge(f"a reply is larger than the limit of {MAX_REPLY_BYTES:,} bytes")
    return bytes(body)
