"""Runs an engine on the event loop: watch events in, writes out, decisions in short slices."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.watch import follow
from scheduler.engine.actions import Announce, Write
from scheduler.engine.engine import WINDOW, Engine
from scheduler.engine.events import Event
from scheduler.framework.profile import Settings
from scheduler.live.announcer import Announcer
from scheduler.live.feed import Feed
from scheduler.live.warnings import Warnings
from scheduler.live.writer import Writer

log = logging.getLogger(__name__)

# Reading comes before deciding: the server drops a watcher that falls behind.
_SLICE_SECONDS = 0.004
_DRAIN_POLL_SECONDS = 0.02


class Driver:
    def __init__(
        self, client: ApiClient, settings: Settings, qps: float | None, leads: Callable[[], bool]
    ) -> None:
        # Under a rate limit, a full window is about a second's worth of writes.
        window = WINDOW if qps is None else min(WINDOW, math.ceil(qps))
        warnings = Warnings()
        self.engine = Engine(settings, window=window)
        self._names = ", ".join(profile.name for profile in settings.profiles)
        self._client, self._leads = client, leads
        self._feed = Feed(self.engine.kinds, self._handle, self._nudge, warnings)
        self._writer = Writer(client, window, leads, warnings)
        self._announcer = Announcer(client, max(1, window // 2), self._spawn, warnings)
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: asyncio.Future[NoReturn] = self._loop.create_future()
        self._is_nudged = self._has_started = self._is_draining = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due: float | None = None

    async def run(self) -> NoReturn:
        """Until cancelled, or until a watch cannot start."""
        for kind in self.engine.kinds:
            self._spawn(follow(self._client, kind, self._feed))
        try:
            await self._crash
        finally:
            self._crash.cancel()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def drain(self, seconds: float) -> None:
        """Stops deciding, and gives what is under way this long to finish."""
        self._is_draining = True
        self._nudge()
        engine, deadline = self.engine, time.monotonic() + seconds
        while time.monotonic() < deadline and not self._crash.done():
            if engine.binds_are_settled and not (engine.is_writing or self._announcer.is_busy):
                return
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    def _handle(self, event: Event) -> None:
        self.engine.handle(event, time.monotonic())
        self._nudge()

    def _nudge(self) -> None:
        if not self._is_nudged:
            self._is_nudged = True
            self._loop.call_soon(self._work)

    def _work(self) -> None:
        self._is_nudged = False
        if self._crash.done():
            return
        try:
            self._decide()
            self._dispatch()
            self._set_timer()
        except Exception as error:  # the loop would only log it, and go on with a doubtful state
            self._crash.set_exception(error)

    def _decide(self) -> None:
        decide = self._feed.is_current and not self._is_draining and self._leads()
        if decide and not self._has_started:
            self._has_started = True
            log.info("Scheduling for %s on %d nodes", self._names, self.engine.cluster.nodes.count)
        started = now = time.monotonic()
        while self.engine.step(now, decide=decide):
            if (now := time.monotonic()) - started > _SLICE_SECONDS:
                self._nudge()
                return

    def _dispatch(self) -> None:
        for action in self.engine.take_actions():
            if isinstance(action, Announce):
                self._announcer.add(action)
            else:
                self._spawn(self._write(action))
        self._announcer.pace(yielding=self._is_nudged or self.engine.is_saturated)

    def _set_timer(self) -> None:
        due = self.engine.next_timer()
        if due is not None and (self._timer_due is None or due < self._timer_due):
            if self._timer is not None:
                self._timer.cancel()
            self._timer_due = due
            self._timer = self._loop.call_later(due - time.monotonic(), self._timer_rang)

    def _timer_rang(self) -> None:
        self._timer = self._timer_due = None
        self._nudge()

    async def _write(self, write: Write) -> None:
        self._handle(await self._writer.perform(write))

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self._crash.done():
            self._crash.set_exception(error)
