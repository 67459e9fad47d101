"""Which request goes where."""

from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus

from aiohttp import web

from scheduler.live.warnings import Warnings
from scheduler.server.errors import RequestError

Answer = Callable[[web.BaseRequest], Awaitable[web.Response]]


def require_post(request: web.BaseRequest) -> None:
    if request.method != "POST":
        raise RequestError(HTTPStatus.METHOD_NOT_ALLOWED, "the method must be POST")


class Routes:
    def __init__(
        self,
        by_path: Mapping[str, Answer],
        check: Callable[[web.BaseRequest], None] = lambda _: None,
    ) -> None:
        """`check` may refuse any request, by raising a RequestError."""
        self._warnings = Warnings()
        self._answer, self._check = by_path, check

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            self._check(request)
            if request.path not in self._answer:
                paths = ", ".join(self._answer)
                raise RequestError(HTTPStatus.NOT_FOUND, f"no such path; Berth serves {paths}")
            return await self._answer[request.path](request)
        except RequestError as error:
            # kube-scheduler and Prometheus show only the status, so the cause must be in the log.
            text = f"answered {error.status.value} to {request.method} {request.path}: {error}"
            self._warnings.warn(error.status, text)
            return web.Response(
                status=error.status, body=error.body(), content_type="application/json"
            )
