"""One task for each Job, and a few at once for each member, so a slow one holds up no other."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from scheduler.adapters.kube.errors import ApiError
from scheduler.operators.federation.jobs.api import has_code

log = logging.getLogger(__name__)

WIDTH = 8
_REST_SECONDS = 0.1  # for the watches to catch up; it doubles with each failure
_LONGEST_REST_SECONDS = 10.0


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(WIDTH))
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._rests: dict[str, float] = {}
        self._warned_at: dict[str, float] = {}

    def is_busy(self, key: str) -> bool:
        return key in self._tasks

    def start(
        self,
        key: str,
        lane: str,
        activity: str,
        work: Callable[[], Awaitable[bool]],
        then: Callable[[], None],
    ) -> None:
        """`work` says whether it succeeded. `then` follows either way, and may start it again."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run(key, lane, activity, work, then))

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._tasks.clear()

    async def _run(
        self,
        key: str,
        lane: str,
        activity: str,
        work: Callable[[], Awaitable[bool]],
        then: Callable[[], None],
    ) -> None:
        succeeded, rest = False, self._rests.pop(key, _REST_SECONDS)
        try:
            async with self._lanes[lane]:
                succeeded = await work()
        except ApiError as error:
            if not has_code(error, HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT) and self._may_warn(
                lane
            ):
                log.warning("cannot %s, and will keep trying: %s", activity, error)
        except Exception:  # one odd Job must not stop the others
            if self._may_warn(lane):
                log.exception("cannot %s, and will keep trying", activity)
        await asyncio.sleep(_REST_SECONDS if succeeded else rest)
        del self._tasks[key]
        then()
        if not succeeded and key in self._tasks:
            self._rests[key] = min(2 * rest, _LONGEST_REST_SECONDS)

    def _may_warn(self, lane: str) -> bool:
        now, last = time.monotonic(), self._warned_at.get(lane)
        if last is not None and now - last < _LONGEST_REST_SECONDS:
            return False
        self._warned_at[lane] = now
        return True
