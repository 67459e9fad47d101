"""The extender's paths, and who may call them."""

import time
from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web

from scheduler.framework.metrics import Histograms
from scheduler.server.bodies import MAX_BODY_BYTES, Bodies
from scheduler.server.errors import RequestError
from scheduler.server.routes import require_post
from scheduler.server.verbs import Verb, Verbs

MAX_BIND_BYTES = 64 << 10


class ExtenderRoutes:
    def __init__(self, verbs: Verbs, *, needs_certificate: bool) -> None:
        self._needs_certificate = needs_certificate
        self._bodies = Bodies()
        self.seconds = Histograms.doubling(0.001, 15)  # by verb and code
        self.verbs: Mapping[str, tuple[Verb, int]] = {
            "/filter": (verbs.filter, MAX_BODY_BYTES),
            "/prioritize": (verbs.prioritize, MAX_BODY_BYTES),
            "/preempt": (verbs.preempt, MAX_BODY_BYTES),
            "/bind": (verbs.bind, MAX_BIND_BYTES),
        }

    async def answer(self, request: web.BaseRequest) -> web.Response:
        started, status = time.monotonic(), HTTPStatus.INTERNAL_SERVER_ERROR
        verb, limit = self.verbs[request.path]
        try:
            self._admit(request)
            async with self._bodies.reading(request, limit) as body:
                reply, status = await verb(body), HTTPStatus.OK
            return web.Response(body=reply, content_type="application/json")
        except RequestError as error:
            status = error.status
            raise
        finally:
            self.seconds[request.path[1:], str(status.value)].observe(time.monotonic() - started)

    def _admit(self, request: web.BaseRequest) -> None:
        if self._needs_certificate and not request.get_extra_info("peercert"):
            raise RequestError(HTTPStatus.UNAUTHORIZED, "a client certificate is required")
        if "Origin" in request.headers:  # any web page can make a browser post to loopback
            raise RequestError(HTTPStatus.FORBIDDEN, "requests from web pages are refused")
        require_post(request)
