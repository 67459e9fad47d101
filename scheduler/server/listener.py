"""The listening socket, with certificates that are read again as they rotate."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable
from typing import NoReturn, Self

from aiohttp import web

from scheduler.adapters.files import read_text
from scheduler.adapters.kube.tls import Tls, make_server_context
from scheduler.live.warnings import Warnings
from scheduler.model.errors import BerthError
from scheduler.server.connection import Connection
from scheduler.server.exposure import Exposure, TlsFiles

log = logging.getLogger(__name__)

RELOAD_SECONDS = 1.0
MAX_PEM_BYTES = 1 << 20
_HANDSHAKE_SECONDS = 10.0
_LAST_REPLY_SECONDS = 1.0
_BACKLOG = 1024


class Listener:
    """Use it with `async with`."""

    def __init__(
        self,
        exposure: Exposure,
        handle: Callable[[web.BaseRequest], Awaitable[web.Response]],
        max_connections: int | None = None,
    ) -> None:
        """Past `max_connections`, the oldest is closed."""
        self._exposure, self._handle = exposure, handle
        self._max_connections = max_connections
        self._rotation: asyncio.Task[NoReturn] | None = None
        self._tls: Tls | None = None

    async def __aenter__(self) -> Self:
        exposure, context = self._exposure, None
        self._http = web.Server(lambda request: Connection.serve(request, self._handle))
        if exposure.tls is not None:
            self._tls = _read(exposure.tls)
            context = _context(self._tls, exposure.tls)
        try:
            self._socket = _open(exposure)
        except OSError as error:
            place = exposure.url_of(str(exposure.host), exposure.port)
            cause = (error.strerror or "").partition(" (")[0].lower()
            raise BerthError(f"cannot listen on {place}: {cause}; see --listen") from None
        self._acceptor = await self._accept(context)
        if exposure.tls is not None:
            self._rotation = asyncio.create_task(self._follow_rotation(exposure.tls))
        self.url = exposure.url_of(*self._socket.getsockname()[:2])
        log.info("Listening on %s", self.url)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._rotation is not None:
            self._rotation.cancel()
            await asyncio.wait([self._rotation])
        self._acceptor.close()
        self._socket.close()
        self._http.pre_shutdown()
        await self._http.shutdown(_LAST_REPLY_SECONDS)

    async def _follow_rotation(self, files: TlsFiles) -> NoReturn:
        """A pair that is half written is no reason to stop: the last good one stays."""
        warnings = Warnings()
        while True:
            await asyncio.sleep(RELOAD_SECONDS)
            try:
                if (tls := await asyncio.to_thread(_read, files)) != self._tls:
                    await self._rotate(tls, _context(tls, files))
            except (BerthError, OSError) as error:
                warnings.warn("tls", f"keeping the last certificates: {error}")

    async def _rotate(self, tls: Tls, context: ssl.SSLContext) -> None:
        """A new context knows no old sessions, so every client is verified again."""
        old, self._acceptor = self._acceptor, await self._accept(context)
        old.close()
        if self._tls is not None and tls.authority != self._tls.authority:
            for connection in self._http.connections:
                assert isinstance(connection, Connection)
                connection.retire()
        self._tls = tls
        log.info("loaded new certificates")

    async def _accept(self, context: ssl.SSLContext | None) -> asyncio.Server:
        """On a copy of the socket, so that no connection is refused during a change."""
        return await asyncio.get_running_loop().create_server(
            self._connect,
            sock=self._socket.dup(),
            backlog=_BACKLOG,
            ssl=context,
            ssl_handshake_timeout=_HANDSHAKE_SECONDS if context else None,
        )

    def _connect(self) -> Connection:
        if self._max_connections is not None:
            for connection in self._http.connections[: 1 - self._max_connections]:
                connection.force_close()
        return Connection(self._http)


def _open(exposure: Exposure) -> socket.socket:
    """As in Go, every address means both families: a pod may have only an IPv6 one."""
    if exposure.host.is_unspecified and socket.has_dualstack_ipv6():
        return socket.create_server(
            ("", exposure.port), family=socket.AF_INET6, dualstack_ipv6=True
        )
    family = socket.AF_INET if exposure.host.version == 4 else socket.AF_INET6
    return socket.create_server((str(exposure.host), exposure.port), family=family)


def _read(files: TlsFiles) -> Tls:
    return Tls(
        authority=read_text(files.client_authority, MAX_PEM_BYTES)
        if files.client_authority
        else "",
        certificate=read_text(files.certificate, MAX_PEM_BYTES),
        key=read_text(files.key, MAX_PEM_BYTES),
    )


def _context(tls: Tls, files: TlsFiles) -> ssl.SSLContext:
    return make_server_context(
        tls,
        f"{files.certificate} and {files.key}",
        str(files.client_authority) if files.client_authority else None,
    )
