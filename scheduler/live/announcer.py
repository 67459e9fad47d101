"""The lane for Kubernetes Events, which yields to binds."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.pod_events import create_event
from scheduler.engine.actions import Announce
from scheduler.live.warnings import Warnings

MAX_WAITING = 200_000
_PATIENCE_NS = 30 * 10**9
_RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60)


class Announcer:
    def __init__(
        self,
        client: ApiClient,
        width: int,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
        warnings: Warnings,
    ) -> None:
        self._client, self._width, self._spawn, self._warnings = client, width, spawn, warnings
        self._waiting: deque[tuple[Announce, int]] = deque(maxlen=MAX_WAITING)
        self._senders = 0
        self._last_time = 0
        self._yielding = False
        self.dropped = 0

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._senders)

    def add(self, event: Announce) -> None:
        if len(self._waiting) == MAX_WAITING:
            self.dropped += 1
            self._warnings.warn("full", f"over {MAX_WAITING:,} events wait; dropping the oldest")
        self._last_time = max(time.time_ns(), self._last_time + 1)  # it is part of the name
        self._waiting.append((event, self._last_time))

    def pace(self, *, yielding: bool) -> None:
        self._yielding = yielding
        while self._senders < min(self._allowed(), len(self._waiting) + 1) and self._waiting:
            self._senders += 1
            self._spawn(self._drain())

    def _allowed(self) -> int:
        """While yielding, only a long wait or a long queue lets events through."""
        if not self._yielding or len(self._waiting) > MAX_WAITING // 2:
            return self._width
        return int(bool(self._waiting) and time.time_ns() - self._waiting[0][1] > _PATIENCE_NS)

    async def _drain(self) -> None:
        try:
            while self._waiting and self._senders <= self._allowed():
                await self._send(*self._waiting.popleft())
        finally:
            self._senders -= 1

    async def _send(self, event: Announce, time_ns: int) -> None:
        for pause in (*_RETRY_SECONDS, None):
            try:
                await create_event(self._client, event, time_ns)
                return
            except ApiError as error:
                code = error.code if isinstance(error, Refused) else None
                if code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    return  # an earlier try landed, or the namespace is gone
                if pause is None or code not in (None, HTTPStatus.TOO_MANY_REQUESTS):
                    self.dropped += 1
                    self._warnings.warn(("event", code), f"an event was not written: {error}")
                    return
            await asyncio.sleep(pause)
