"""aiohttp's connection, made to answer a sender that stalls or stops halfway."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError

from scheduler.server.bodies import PATIENCE_SECONDS
from scheduler.server.errors import RequestError, malformed

# Longer than Go's 90 s: a POST on a connection that the server has just closed is not retried.
IDLE_SECONDS = 120.0

log = logging.getLogger(__name__)
# aiohttp answers what is not HTTP, and would also log a traceback for it.
log.addFilter(lambda r: not (r.exc_info and isinstance(r.exc_info[1], HttpProcessingError)))


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            keepalive_timeout=IDLE_SECONDS,
            logger=log,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
        )
        self._serving: web.BaseRequest | None = None
        self._headers_due: asyncio.TimerHandle | None = None

    @staticmethod
    async def serve(
        request: web.BaseRequest, handle: Callable[[web.BaseRequest], Awaitable[web.Response]]
    ) -> web.Response:
        self = request.protocol
        assert isinstance(self, Connection)
        self._stop_waiting()
        self._serving = request
        response = await handle(request)
        if request.content.is_eof():
            self._serving = None
        else:
            response.force_close()  # what is still to come is the rest of this body
        return response

    def retire(self) -> None:
        """Closes it now, or after the answer that is under way."""
        if self._serving is None:
            self.force_close()
        else:
            self.close()

    def data_received(self, data: bytes) -> None:
        if data and self._serving is None and self._headers_due is None:
            cause = f"the headers were sent too slowly: they took over {PATIENCE_SECONDS:g} s"
            error = RequestError(HTTPStatus.REQUEST_TIMEOUT, cause)
            self._headers_due = self._loop.call_later(PATIENCE_SECONDS, self._refuse, error)
        super().data_received(data)

    def eof_received(self) -> None:
        request = self._serving
        if self._headers_due is not None and not self._messages:
            self._refuse(malformed("the request is truncated: it ended within its headers"))
        elif (
            request is not None and not request.content.is_eof() and not request.writer.output_size
        ):
            self._refuse(malformed("the body is truncated: it ended before its stated length"))

    def connection_lost(self, exc: BaseException | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _stop_waiting(self) -> None:
        if self._headers_due is not None:
            self._headers_due.cancel()
            self._headers_due = None

    def _refuse(self, error: RequestError) -> None:
        body = error.body()
        head = (
            f"HTTP/1.1 {error.status.value} {error.status.phrase}\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        if self.transport is not None and not self.transport.is_closing():
            self.transport.write(head.encode() + body)
        self.force_close()
