"""Which request goes where, and who may send it."""

from http import HTTPStatus

from aiohttp import web

from scheduler.live.driver import Driver
from scheduler.live.warnings import Warnings
from scheduler.server.bodies import MAX_BODY_BYTES, Bodies
from scheduler.server.errors import RequestError
from scheduler.server.verbs import Verb, Verbs

MAX_BIND_BYTES = 64 << 10

_PROBES = ("/healthz", "/livez", "/readyz")


class Routes:
    def __init__(self, verbs: Verbs, driver: Driver, *, needs_certificate: bool) -> None:
        self._driver, self._needs_certificate = driver, needs_certificate
        self._bodies, self._warnings = Bodies(), Warnings()
        self._verbs: dict[str, tuple[Verb, int]] = {
            "/filter": (verbs.filter, MAX_BODY_BYTES),
            "/prioritize": (verbs.prioritize, MAX_BODY_BYTES),
            "/preempt": (verbs.preempt, MAX_BODY_BYTES),
            "/bind": (verbs.bind, MAX_BIND_BYTES),
        }

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.path in _PROBES:
            obstacle = self._driver.obstacle if request.path == "/readyz" else ""
            status = HTTPStatus.SERVICE_UNAVAILABLE if obstacle else HTTPStatus.OK
            return web.Response(status=status, text=obstacle or "ok")
        try:
            verb, limit = self._admit(request)
            async with self._bodies.reading(request, limit) as body:
                return web.Response(body=await verb(body), content_type="application/json")
        except RequestError as error:
            # kube-scheduler shows only the status, so the cause must be in Berth's log.
            text = f"answered {error.status.value} to {request.method} {request.path}: {error}"
            self._warnings.warn(error.status, text)
            return web.Response(
                status=error.status, body=error.body(), content_type="application/json"
            )

    def _admit(self, request: web.BaseRequest) -> tuple[Verb, int]:
        if self._needs_certificate and not request.get_extra_info("peercert"):
            raise RequestError(HTTPStatus.UNAUTHORIZED, "a client certificate is required")
        if "Origin" in request.headers:  # any web page can make a browser post to loopback
            raise RequestError(HTTPStatus.FORBIDDEN, "requests from web pages are refused")
        if request.path not in self._verbs:
            paths = ", ".join((*self._verbs, *_PROBES))
            raise RequestError(HTTPStatus.NOT_FOUND, f"no such path; Berth serves {paths}")
        if request.method != "POST":
            raise RequestError(HTTPStatus.METHOD_NOT_ALLOWED, "the method must be POST")
        return self._verbs[request.path]
