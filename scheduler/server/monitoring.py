"""The probes and /metrics, which each long-running command serves."""

import asyncio
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Protocol

from aiohttp import web

from scheduler.model.kind import Kind
from scheduler.server.access import Access
from scheduler.server.errors import RequestError
from scheduler.server.exposition import CONTENT_TYPE
from scheduler.server.routes import Answer

METRICS = "/metrics"

STUCK_SECONDS = 10.0
DEAD_WATCH_SECONDS = 120.0


class _Feed(Protocol):
    @property
    def down_since(self) -> Mapping[Kind[Any], float]: ...


class Probed(Protocol):
    """Times are monotonic."""

    @property
    def last_beat(self) -> float: ...

    @property
    def obstacle(self) -> str:
        """Why it is not ready."""

    @property
    def feed(self) -> _Feed: ...


class Scraped(Protocol):
    async def render(self) -> bytes: ...


class Monitoring:
    """Made on the engine's loop. It can answer on another, and then tell that it is stuck."""

    def __init__(self, driver: Probed, exposition: Scraped, access: Access) -> None:
        self._driver, self._exposition, self._access = driver, exposition, access
        self._engine_loop = asyncio.get_running_loop()

    def routes(self) -> dict[str, Answer]:
        return dict.fromkeys(("/healthz", "/livez", "/readyz", METRICS), self._answer)

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        if request.path == METRICS:
            if stuck := self._stuck():
                raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, stuck)
            scrape = self._scrape(request.headers.get("Authorization", ""))
            body = await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(scrape, self._engine_loop)
            )
            return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})
        problem = self._stuck() or (
            self._driver.obstacle if request.path == "/readyz" else self._dead_watch()
        )
        return web.Response(
            status=HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK,
            text=problem or "ok",
        )

    async def _scrape(self, authorization: str) -> bytes:
        await self._access.require(authorization, METRICS)
        return await self._exposition.render()

    def _stuck(self) -> str:
        seconds = time.monotonic() - self._driver.last_beat
        return (
            f"the scheduling loop has not turned for {seconds:.0f} s"
            if seconds > STUCK_SECONDS
            else ""
        )

    def _dead_watch(self) -> str:
        for kind, since in list(self._driver.feed.down_since.items()):
            if (seconds := time.monotonic() - since) > DEAD_WATCH_SECONDS:
                return f"the watch of {kind.plural} has been down for {seconds:.0f} s"
        return ""
