"""One task for each Job, and a few at once for each member, so a slow one holds up no other."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from scheduler.adapters.kube.errors import ApiError
from scheduler.live.warnings import Warnings
from scheduler.operators.federation.jobs.api import has_code

WIDTH = 8
_REST_SECONDS = 0.1  # for the watches to catch up; it doubles with each failure
_LONGEST_REST_SECONDS = 10.0


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(WIDTH))
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._rests: dict[str, float] = {}
        self._warnings = Warnings()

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
            if not has_code(error, HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                self._warnings.warn(lane, f"cannot {activity}, and will keep trying: {error}")
        except Exception as error:  # one odd Job must not stop the others
            topic = lane, type(error).__name__  # so that a member's outage hides no bug
            self._warnings.warn(topic, f"cannot {activity}, and will keep trying", error)
        await asyncio.sleep(_REST_SECONDS if succeeded else rest)
        del self._tasks[key]
        then()
        if not succeeded and key in self._tasks:
            self._rests[key] = min(2 * rest, _LONGEST_REST_SECONDS)
