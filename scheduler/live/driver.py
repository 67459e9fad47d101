"""Runs an engine on the event loop: watch events in, writes out, decisions in short slices."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.watch import Follower
from scheduler.adapters.usage.choosing import UsageSettings, open_source
from scheduler.adapters.usage.health import UsageHealth
from scheduler.engine.actions import Announce, Bind, Write
from scheduler.engine.core import WINDOW, Core
from scheduler.engine.events import Answer, Event
from scheduler.framework.extenders import Question
from scheduler.live.announcer import Announcer
from scheduler.live.feed import Feed
from scheduler.live.fetching import Fetcher
from scheduler.live.heap import keep_trimmed
from scheduler.live.server_version import ServerVersion
from scheduler.live.side_feed import SideFeed
from scheduler.live.usage_polling import UsagePoller
from scheduler.live.warnings import Warnings
from scheduler.live.writer import Writer
from scheduler.model.kind import Kind
from scheduler.model.kinds import NODE

if TYPE_CHECKING:
    from scheduler.live.extender_calls import ExtenderCalls

log = logging.getLogger(__name__)

# Reading comes before deciding: the server drops a watcher that falls behind.
_SLICE_SECONDS = 0.004
_DRAIN_POLL_SECONDS = 0.02
_BEAT_SECONDS = 1.0


def window_for(qps: float | None) -> int:
    """Under a rate limit, a full window is about a second's worth of writes."""
    return WINDOW if qps is None else min(WINDOW, math.ceil(qps))


class Driver:
    def __init__(
        self,
        client: ApiClient,
        engine: Core,
        activity: str,
        leads: Callable[[], bool],
        usage: UsageSettings,
    ) -> None:
        """`activity` starts the line that is logged once it is ready."""
        warnings, settings, window = Warnings(), engine.settings, engine.window
        self.engine = engine
        self._activity = f"{activity} for {', '.join(each.name for each in settings.profiles)}"
        self._fetchers = [
            Fetcher(each, self._handle) for each in settings.plugins() if each.fetches
        ]
        self.usage, self.usage_health = usage, UsageHealth()
        self.poller: UsagePoller | None = None
        if settings.measuring:
            self.poller = UsagePoller(engine.cluster, self.usage_health, self._handle, self.now)
        self._epoch = time.time() - time.monotonic()
        self.client, self._leads = client, leads
        self.feed = Feed(self.engine.kinds, self._handle, self.nudge, warnings)
        self._extenders: ExtenderCalls | None = None
        if settings.extenders:
            from scheduler.live import extender_calls

            self._extenders = extender_calls.ExtenderCalls(
                settings, engine.cluster, client.leads, warnings
            )
        self.followers = {kind: self._follower_of(kind) for kind in engine.kinds if kind.essential}
        self._side_feeds = {
            kind: SideFeed(client, kind, self.feed) for kind in engine.kinds if not kind.essential
        }
        self.server_version = ServerVersion(client)
        self._warnings, self._rejections_logged = warnings, 0
        self._writer = Writer(client, window, warnings)
        self.announcer = Announcer(client, max(1, window // 2), self._spawn, warnings)
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiters: dict[asyncio.Event, Callable[[], bool]] = {}
        self._crash: asyncio.Future[NoReturn] = self._loop.create_future()
        self._is_nudged = self._has_started = self._is_draining = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due: float | None = None
        self._beat()

    async def run(self) -> NoReturn:
        """Until cancelled, or until a watch cannot start."""
        for follower in self.followers.values():
            self._spawn(follower.run())
        for side_feed in self._side_feeds.values():
            self._spawn(side_feed.run())
        self._spawn(self.server_version.follow())
        self._spawn(keep_trimmed())
        for fetcher in self._fetchers:
            self._spawn(fetcher.run())
        if self.poller is not None:
            self._spawn(self._poll(self.poller))
        try:
            await self._crash
        finally:
            self._crash.cancel()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            if self._extenders is not None:
                await self._extenders.close()

    def now(self) -> float:
        """Seconds since 1970, on a clock that never jumps."""
        return self._epoch + time.monotonic()

    @property
    def obstacle(self) -> str:
        """Why nothing can be decided, or nothing."""
        if self._is_draining:
            return "Berth is stopping"
        if not self.feed.is_current:
            return "Berth's view of the cluster is not complete"
        if any(fetcher.is_starting for fetcher in self._fetchers):
            return "a plugin is fetching its first data"
        return ""

    @property
    def _can_decide(self) -> bool:
        """The short wait for the first reading of use is no obstacle: it ends by itself."""
        return not (self.obstacle or (self.poller and self.poller.is_starting))

    @property
    def is_at_rest(self) -> bool:
        return not (self.obstacle or self._is_nudged or self.engine.is_writing)

    async def until(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Waits that long for the condition, which is looked at after each turn of the engine."""
        if condition():
            return True
        met = asyncio.Event()
        self._waiters[met] = condition
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if seconds == math.inf else seconds):
                    await met.wait()
        finally:
            del self._waiters[met]
        return met.is_set()

    async def list_again(self, kind: Kind[Any]) -> None:
        """Returns once a new list has begun. Nothing is decided until it is whole."""
        if not kind.essential:
            self._side_feeds[kind].list_again()
            return
        begun = self.feed.lists_begun[kind]
        self.followers[kind].list_again()
        await self.until(lambda: self.feed.lists_begun[kind] > begun, math.inf)

    async def drain(self, seconds: float) -> None:
        """Stops deciding, and gives the writes that are under way this long to settle."""
        self._is_draining = True
        if self._extenders is not None:
            self._extenders.abandon_questions()
        self.nudge()
        await self.until(
            lambda: self.engine.binds_are_settled and not self.engine.is_writing, seconds
        )

    async def finish_events(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.announcer.is_busy and time.monotonic() < deadline:
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    async def _poll(self, poller: UsagePoller) -> None:
        async with open_source(self.usage, self.client) as source:
            await poller.run(source, lambda: self.until(lambda: self.feed.is_current, math.inf))

    def _follower_of(self, kind: Kind[Any]) -> Follower[Any]:
        annotations, keep_json = self.engine.settings.keeps_annotations, None
        if self._extenders is not None:
            # Vendors keep their devices' state there, so a change must wake the pods they refused.
            annotations |= kind is NODE
            keep_json = self._extenders.originals.keepers.get(kind)
        return Follower(self.client, kind, self.feed, annotations=annotations, keep_json=keep_json)

    def _beat(self) -> None:
        """Another thread can tell from `last_beat` that the loop is stuck."""
        self.last_beat = time.monotonic()
        self._loop.call_later(_BEAT_SECONDS, self._beat)
        rejections = self.engine.metrics.kubelet_rejections.total()
        if rejections > self._rejections_logged:
            self._rejections_logged = rejections
            self._warnings.warn("rejected", f"a kubelet rejected {self.engine.last_rejection}")

    def _handle(self, event: Event | None) -> None:
        if event is not None:
            self.engine.handle(event, self.now())
            if self._extenders is not None:
                self._extenders.originals.handle(event)
        self.nudge()

    def nudge(self) -> None:
        """Has the engine work soon."""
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
            for met, condition in self._waiters.items():
                if condition():
                    met.set()
        except Exception as error:  # the loop would only log it, and go on with a doubtful state
            self._crash.set_exception(error)

    def _decide(self) -> None:
        decide = self._can_decide and self._leads()
        if decide and not self._has_started:
            self._has_started = True
            log.info("%s on %d nodes", self._activity, self.engine.cluster.nodes.count)
        started = now = self.now()
        while self.engine.step(now, decide=decide):
            if (now := self.now()) - started > _SLICE_SECONDS:
                self.nudge()
                return

    def _dispatch(self) -> None:
        for action in self.engine.take_actions():
            if isinstance(action, Announce):
                self.announcer.add(action)
            else:
                self._spawn(self._write(action))
        self.announcer.pace(yielding=self._is_nudged or self.engine.is_saturated)

    def _set_timer(self) -> None:
        due = self.engine.next_timer()
        if due is not None and (self._timer_due is None or due < self._timer_due):
            if self._timer is not None:
                self._timer.cancel()
            self._timer_due = due
            self._timer = self._loop.call_later(due - self.now(), self._timer_rang)

    def _timer_rang(self) -> None:
        self._timer = self._timer_due = None
        self.nudge()

    async def _write(self, write: Write) -> None:
        self._handle(await self._perform(write))

    def _perform(self, write: Write) -> Coroutine[Any, Any, Answer]:
        """A slow extender must not take the slots of the writes to the API server."""
        if self._extenders is not None:
            if isinstance(write, Question):
                return self._extenders.ask(write)
            if isinstance(write, Bind) and write.by is not None:
                return self._extenders.bind(write, write.by)
        return self._writer.perform(write)

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self._crash.done():
            self._crash.set_exception(error)
