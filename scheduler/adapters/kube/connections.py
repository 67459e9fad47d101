"""A pool of open connections. aiohttp resolves, tunnels and shakes hands; one timer serves all."""

import asyncio
import math
import os
import socket
import ssl
import time
from contextlib import suppress

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from yarl import URL

from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.errors import Unreachable, Untrusted, one_line

CONNECT_SECONDS = 10.0
IDLE_SECONDS = 30.0  # Below the idle limits of the API server and of common load balancers.
SWEEP_SECONDS = 0.5
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 3, "TCP_KEEPCNT": 3}


class Link:
    """One connection. The pool cuts it at `deadline`, which is monotonic."""

    __slots__ = ("connection", "deadline", "protocol", "timed_out", "tls", "transport")

    def __init__(self, connection: Connection, tls: ssl.SSLContext | None) -> None:
        assert connection.protocol is not None and connection.transport is not None
        self.connection = connection
        self.protocol: ResponseHandler = connection.protocol
        self.transport: asyncio.Transport = connection.transport
        self.tls = tls
        self.deadline = math.inf
        self.timed_out = False


class Pool:
    """It has no limit of its own, so the Lease never queues behind binds."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._connector = aiohttp.TCPConnector(limit=0)
        self._links: set[Link] = set()
        self._idle: list[Link] = []
        self._sweep()

    def reuse(self, tls: ssl.SSLContext | None) -> Link | None:
        while self._idle:
            link = self._idle.pop()
            # A connection keeps the certificate that it was opened with.
            if link.tls is tls and link.protocol.is_connected() and not link.protocol.should_close:
                return link
            self.discard(link)
        return None

    async def connect(self, tls: ssl.SSLContext | None) -> Link:
        credentials = self._credentials
        try:
            request = aiohttp.ClientRequest(
                "GET",
                URL(credentials.server),
                loop=asyncio.get_running_loop(),
                ssl=tls or True,
                server_hostname=credentials.server_name if tls else None,
                proxy=credentials.proxy,
            )
            timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS)
            connection = await self._connector.connect(request, [], timeout)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failure = self._unreachable(_diagnose(error, credentials.origin))
            is_untrusted = isinstance(error, aiohttp.ClientConnectorCertificateError)
            raise (Untrusted(str(failure)) if is_untrusted else failure) from None
        if connection.closed:
            connection.close()
            raise self._unreachable("it hung up at once; check its health")
        link = Link(connection, tls)
        link.protocol.set_response_params(read_until_eof=True, auto_decompress=False)
        _keep_alive(link.transport)
        self._links.add(link)
        return link

    def release(self, link: Link) -> None:
        """For a connection whose reply has been read to the end."""
        link.deadline = time.monotonic() + IDLE_SECONDS
        self._idle.append(link)

    def discard(self, link: Link) -> None:
        self._links.discard(link)
        link.transport.abort()
        link.connection.close()

    def discard_idle(self) -> None:
        while self._idle:
            self.discard(self._idle.pop())

    async def close(self) -> None:
        self._timer.cancel()
        for link in list(self._links):
            self.discard(link)
        await self._connector.close()

    def _sweep(self) -> None:
        now = time.monotonic()
        for link in self._links:
            if link.deadline < now:
                link.timed_out = True
                link.transport.abort()
        for link in self._idle:
            if link.timed_out:
                self.discard(link)
        self._idle = [link for link in self._idle if not link.timed_out]
        self._timer = asyncio.get_running_loop().call_later(SWEEP_SECONDS, self._sweep)

    def _unreachable(self, diagnosis: str) -> Unreachable:
        server, proxy = self._credentials.server, self._credentials.proxy
        through = f" through the proxy {proxy.host}:{proxy.port}" if proxy else ""
        return Unreachable(f"cannot reach the API server at {server}{through}: {diagnosis}")


def _keep_alive(transport: asyncio.Transport) -> None:
    """Has the kernel notice a peer that vanished without a word."""
    if (sock := transport.get_extra_info("socket")) is None:
        return
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _diagnose(error: Exception, origin: str) -> str:
    """The cause and the fix. aiohttp's own text is avoided: it may show a proxy's password."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}; check its credentials, or set NO_PROXY"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = one_line(getattr(error.certificate_error, "verify_message", "")).rstrip(".")
        setting = "server or tls-server-name" if "mismatch" in reason else "certificate-authority"
        return f"its certificate is not trusted ({reason}); check the {setting} of {origin}"
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ssl.SSLError):
        return f"the TLS handshake failed ({cause.reason}); check the scheme and port of {origin}"
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError):
        return f"the name does not resolve; check the server of {origin}"
    if isinstance(cause, TimeoutError):
        what = f"no connection in {CONNECT_SECONDS:g} s"
    elif isinstance(cause, OSError) and cause.errno:
        what = os.strerror(cause.errno).lower()
    else:
        what = "the connection failed"
    return f"{what}; check that it is running, and the server of {origin}"
