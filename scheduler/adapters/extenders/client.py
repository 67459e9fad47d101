"""HTTP to one extender. A request is never repeated or redirected."""

import asyncio
import base64
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from types import SimpleNamespace

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from scheduler.adapters.extenders.errors import CallError, NotSentError
from scheduler.adapters.extenders.tls import RenewedContext
from scheduler.adapters.kube.proxies import proxy_from_environment
from scheduler.framework.extenders import Endpoint
from scheduler.model.errors import BerthError

# A reply may have this much, and a multiple of its request: it can repeat whole nodes, indented.
REPLY_BYTES, REPLY_BYTES_PER_REQUEST_BYTE = 8 << 20, 4
_MAX_CONNECTIONS = 256
BROKEN = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)


@dataclass(slots=True)
class _Departure:
    is_allowed: Callable[[], bool]
    has_happened: bool = False


class ExtenderClient:
    def __init__(self, extender: Endpoint) -> None:
        """Raises a BerthError if the URL, the proxy or a TLS file is unusable."""
        self._extender = extender
        url = http_url(extender.url_prefix, f"the urlPrefix of the extender {extender.name}")
        self._prefix = str(url.with_user(None)).rstrip("/")
        self._proxy = proxy_for(url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "berth"}
        if url.user or url.password:
            login = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode())
            self._headers["Authorization"] = f"Basic {login.decode()}"
        is_secure = url.scheme == "https"
        origin = f"the tlsConfig of the extender {extender.name}"
        self._tls = RenewedContext(extender.tls, origin) if is_secure else None
        self._server_name = extender.tls.server_name if is_secure and extender.tls else ""
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def post(self, verb: str, body: bytes, leads: Callable[[], bool] = lambda: True) -> bytes:
        """The body of a 200, or a CallError. `leads` is asked once there is a connection."""
        departure, seconds = _Departure(leads), self._extender.timeout
        try:
            async with asyncio.timeout(seconds):
                return await self._exchange(verb, body, departure)
        except TimeoutError:
            cause = f"no {'reply' if departure.has_happened else 'connection'} in {seconds:g} s"
        except BROKEN as error:
            cause = diagnose(error)
        raise (CallError if departure.has_happened else NotSentError)(cause)

    async def _exchange(self, verb: str, body: bytes, departure: _Departure) -> bytes:
        self._session = self._session or _new_session()
        async with self._session.post(
            f"{self._prefix}/{verb}",
            data=body,
            headers=self._headers,
            allow_redirects=False,
            proxy=self._proxy,
            ssl=self._tls.current() if self._tls else True,
            server_hostname=self._server_name or None,
            trace_request_ctx=departure,
        ) as response:
            if response.status != HTTPStatus.OK:
                hint = ", and Berth follows no redirect" if response.status // 100 == 3 else ""
                raise CallError(f"its reply has the status {response.status}{hint}")
            limit = REPLY_BYTES + REPLY_BYTES_PER_REQUEST_BYTE * len(body)
            chunks, size = [], 0
            async for chunk in response.content.iter_any():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    raise CallError(f"its reply is larger than the limit of {limit:,} bytes")
            return b"".join(chunks)


def _new_session() -> aiohttp.ClientSession:
    trace = aiohttp.TraceConfig()
    trace.on_request_headers_sent.append(_depart)  # it is signalled just before they are written
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=_MAX_CONNECTIONS),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept-Encoding",),
        auto_decompress=False,
        trace_configs=[trace],
    )


async def _depart(_session: object, context: SimpleNamespace, _details: object) -> None:
    departure: _Departure = context.trace_request_ctx
    if not departure.is_allowed():
        raise NotSentError("the request was not sent, since the Lease may have expired")
    departure.has_happened = True


def proxy_for(url: URL) -> URL | None:
    proxy = proxy_from_environment(url)
    return http_url(proxy, f"{url.scheme.upper()}_PROXY") if proxy else None


def http_url(text: str, label: str) -> URL:
    """The text is not quoted: it may hold a password."""
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            return url
    except ValueError:
        pass
    raise BerthError(f"{label} must be an http or https URL")


def diagnose(error: Exception) -> str:
    """aiohttp's own text is avoided: it may show a proxy's password."""
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}; check its credentials, or set NO_PROXY"
        case aiohttp.ClientProxyConnectionError():
            return "cannot connect to the proxy; check it, or set NO_PROXY"
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "").rstrip(".")
            field = "serverName" if "mismatch" in reason else "caFile"
            return f"its certificate is not trusted ({reason}); check tlsConfig.{field}"
        case _ if isinstance(cause, ssl.SSLError):
            return "the TLS handshake failed; check the URL's scheme and the client certificate"
        case aiohttp.ClientConnectorDNSError() | UnicodeError():
            return "its name does not resolve"
        case aiohttp.ClientConnectorError() if error.errno:
            return f"cannot connect: {os.strerror(error.errno).lower()}"
        case aiohttp.ClientResponseError() | HttpProcessingError():
            return "its reply is not HTTP"
    return "the connection broke"
