"""Reads requests' bodies, within limits of size, time and memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError

from scheduler.adapters.kube.errors import one_line
from scheduler.server.errors import RequestError, malformed, too_large

MAX_BODY_BYTES = 256 << 20  # 5,000 whole nodes of 50 KiB each
MAX_BYTES_AT_ONCE = 2 * MAX_BODY_BYTES
PATIENCE_SECONDS = 5.0
MIN_BYTES_PER_SECOND = 1 << 20


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def reading(self, request: web.BaseRequest, limit: int) -> AsyncIterator[bytes]:
        """The body counts against the memory of all requests until the block ends."""
        if request.headers.get("Content-Encoding", "identity").lower() != "identity":
            raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the body must not be compressed")
        if (request.content_length or 0) > limit:
            raise too_large("the body is", f"{limit:,} bytes")
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        chunks, size, started = [], 0, asyncio.get_running_loop().time()
        try:
            while chunk := await _next_chunk(request, started + size / MIN_BYTES_PER_SECOND):
                chunks.append(chunk)
                size += len(chunk)
                self._held += len(chunk)
                if size > limit:
                    raise too_large("the body is", f"{limit:,} bytes")
                if self._held > MAX_BYTES_AT_ONCE:
                    cause = f"the requests under way are over {MAX_BYTES_AT_ONCE:,} bytes together"
                    raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, cause)
            if not size:
                raise malformed("the body is empty")
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._held -= size


async def _next_chunk(request: web.BaseRequest, due: float) -> bytes:
    if request.content.is_eof():
        return request.content.read_nowait()
    try:
        async with asyncio.timeout_at(
            min(due, asyncio.get_running_loop().time()) + PATIENCE_SECONDS
        ):
            return await request.content.readany()
    except TimeoutError:
        cause = (
            f"the body was sent too slowly: it fell {PATIENCE_SECONDS:g} s behind 1 MiB a second"
        )
        raise RequestError(HTTPStatus.REQUEST_TIMEOUT, cause) from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError) as error:
        raise malformed(f"the body broke off: {one_line(str(error))}") from None
