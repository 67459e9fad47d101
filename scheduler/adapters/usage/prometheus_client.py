"""HTTP to Prometheus. No redirect is followed, and no error shows a credential."""

import asyncio
import base64
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from http import HTTPStatus

import aiohttp
import msgspec

from scheduler.adapters.extenders.client import BROKEN, diagnose, proxy_for
from scheduler.adapters.extenders.tls import RenewedContext
from scheduler.adapters.kube.credentials import read_named_file
from scheduler.adapters.kube.errors import one_line
from scheduler.adapters.usage.long_lists import MAX_LIST_BYTES, LongList, TooMuchError
from scheduler.adapters.usage.prometheus_config import PrometheusSettings
from scheduler.adapters.usage.source import UsageError
from scheduler.framework.extenders import ExtenderTls
from scheduler.model.errors import BerthError
from scheduler.model.wire import Wire

_ERROR_BYTES = 16 << 10
_SHORTEST_SECRET = 4  # hiding a shorter text would only garble the message
_HINTS = {
    401: "check the credentials in --prometheus-config",
    403: "check the credentials in --prometheus-config, and their rights",
    404: "check the URL's path",
}


class Labels(Wire, frozen=True):
    node: str = ""
    namespace: str = ""
    pod: str = ""
    container: str = ""


class Result(Wire, frozen=True):
    metric: Labels
    value: tuple[float, str] = (0.0, "NaN")
    values: tuple[tuple[float, str], ...] = ()


class _Data(Wire, frozen=True):
    result: list[Result] | None = None


class _Reply(Wire, frozen=True):
    data: _Data
    warnings: list[str] | None = None
    is_partial: bool = False  # VictoriaMetrics' way to say so


class _Failure(Wire, frozen=True):
    error: str = ""
    error_type: str = ""


class PrometheusClient:
    def __init__(self, settings: PrometheusSettings) -> None:
        """Raises a BerthError if the proxy or a file is unusable."""
        self._access, self._place = settings.access, settings.place
        self._prefix = str(settings.url).rstrip("/")
        self.name = f"Prometheus at {self._prefix}"
        self._proxy = proxy_for(settings.url)
        self._tls = self._context() if settings.url.scheme == "https" else None
        self._session: aiohttp.ClientSession | None = None
        self._secrets: list[str] = []
        self._headers()

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def ask(
        self,
        label: str,
        route: str,
        parameters: Mapping[str, str | int],
        seconds: float,
        limit: int = MAX_LIST_BYTES,
    ) -> AsyncGenerator[list[Result], None]:
        """The results, some at a time. `label` names the query in errors."""
        deadline = asyncio.get_running_loop().time() + seconds
        # Thanos would otherwise answer with what some of its stores have.
        query = {**parameters, "timeout": f"{seconds:g}", "partial_response": "false"}
        try:
            async with asyncio.timeout_at(deadline):
                response = await self._get(label, route, query)
            replies = LongList(_Reply, self.name, limit).parts(response.content.readany, deadline)
            async with response, aclosing(replies):
                async for reply in replies:
                    self._refuse_partial(label, reply)
                    yield reply.data.result or []
        except TimeoutError:
            problem = f"gave no full answer to {label} in {seconds:g} s"
            raise UsageError("slow", f"{self.name} {problem}") from None
        except BROKEN as error:
            raise UsageError("down", f"{self.name}: {diagnose(error)}") from None

    async def _get(
        self, label: str, route: str, query: Mapping[str, str | int]
    ) -> aiohttp.ClientResponse:
        try:
            headers = await asyncio.to_thread(self._headers)
        except BerthError as error:
            raise UsageError("down", str(error)) from None
        self._session = self._session or aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "berth"},
            skip_auto_headers=("Accept-Encoding",),
            auto_decompress=False,
        )
        response = await self._session.get(
            f"{self._prefix}/api/v1/{route}",
            params=query,
            headers=headers,
            allow_redirects=False,
            proxy=self._proxy,
            ssl=self._tls.current() if self._tls else True,
            server_hostname=self._access.tls_config.server_name or None,
        )
        if response.status == HTTPStatus.OK:
            return response
        async with response:
            try:
                body = await response.content.readexactly(_ERROR_BYTES)
            except asyncio.IncompleteReadError as short:
                body = short.partial
        raise self._failure(label, response.status, body)

    def _failure(self, label: str, status: int, body: bytes) -> UsageError:
        """Only Prometheus's own words are shown: a gateway's page may repeat the request."""
        said = _Failure()
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            said = msgspec.json.decode(body, type=_Failure)
        hint = "Berth follows no redirect" if status // 100 == 3 else _HINTS.get(status, "")
        details = "; ".join(filter(None, (self._harmless(said.error), hint)))
        text = f"{self.name} answered {label} with {status}: {details}".removesuffix(": ")
        if said.error_type == "timeout" or status == HTTPStatus.GATEWAY_TIMEOUT:
            return UsageError("slow", text)
        if status in (413, 422):  # too many samples, series or chunks, among others
            return TooMuchError(text)
        return UsageError("invalid" if status == HTTPStatus.BAD_REQUEST else "down", text)

    def _refuse_partial(self, label: str, reply: _Reply) -> None:
        """Missing samples would pass for low use. PromQL's remarks on a query lose none."""
        doubts = [each for each in reply.warnings or () if not each.startswith("PromQL ")]
        if doubts or reply.is_partial:
            reason = f": {self._harmless(doubts[0])}" if doubts else ""
            raise UsageError("invalid", f"{self.name} answered {label} only in part{reason}")

    def _harmless(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return one_line(text)

    def _headers(self) -> dict[str, str]:
        """The files are read for each request, since they rotate."""
        access, place = self._access, self._place
        headers = {name: value.strip() for name, value in access.headers.items()}
        password = ""
        if access.bearer_token_file:
            token = read_named_file(place, "bearerTokenFile", access.bearer_token_file).strip()
            if not (token.isascii() and token.isprintable()):
                problem = "the token has a line break or a non-ASCII character"
                raise BerthError(f"{place.label}: bearerTokenFile: {problem}")
            headers["Authorization"] = f"Bearer {token}"
        elif login := access.basic_auth:
            password = read_named_file(place, "basicAuth.passwordFile", login.password_file).strip()
            pair = f"{login.username}:{password}".encode(errors="replace")
            headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        secrets = {password, *(value.rpartition(" ")[2] for value in headers.values())}
        self._secrets = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len)[::-1]
        return headers

    def _context(self) -> RenewedContext:
        files, place = self._access.tls_config, self._place

        def locate(name: str, path: str) -> str:
            if path:
                read_named_file(place, f"tlsConfig.{name}", path)  # it never echoes a pasted key
            return path and str(place.folder / path)

        given = ExtenderTls(
            ca_file=locate("caFile", files.ca_file),
            cert_file=locate("certFile", files.cert_file),
            key_file=locate("keyFile", files.key_file),
        )
        return RenewedContext(given, f"{place.label}: tlsConfig")
