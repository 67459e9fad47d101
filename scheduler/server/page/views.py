"""Works out what the page asks for, on the thread that also reads the watches.

Nothing is computed unless it is asked for and the cluster has changed. Work is followed by a rest
as long as itself, and an answer that was slow to get is renewed seldom.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator, Hashable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from http import HTTPStatus

import msgspec

from scheduler.server.errors import RequestError

RENEWAL_SHARE = 0.1
MAX_KEPT = 64
MAX_WORKING = 32
_WATCHED_SECONDS = 3.0


@dataclass
class Rendered:
    body: bytes
    tag: str

    @classmethod
    def of(cls, view: object) -> "Rendered":
        body = msgspec.json.encode(view)
        return cls(body, f'"{blake2b(body, digest_size=12).hexdigest()}"')


@dataclass
class _Kept:
    rendered: Rendered
    revision: Hashable
    asked_at: float
    due_at: float
    pause: float


class Views:
    def __init__(
        self,
        revision: Callable[[], Hashable],
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._revision, self._clock, self._sleep = revision, clock, sleep
        self._kept: dict[Hashable, _Kept] = {}
        self._turn = asyncio.Lock()
        self._working: dict[Hashable, asyncio.Task[Rendered]] = {}
        self._rested_at = 0.0

    @property
    def longest_pause(self) -> float:
        """Between renewals, of the answers that someone is looking at and that are behind."""
        since, revision = self._clock() - _WATCHED_SECONDS, self._revision()
        behind = (k for k in self._kept.values() if k.asked_at > since and k.revision != revision)
        return max((kept.pause for kept in behind), default=0.0)

    async def get(self, question: Hashable, compute: Callable[[], object]) -> Rendered:
        """`compute` gives the view, or is a generator that yields between slices and returns it."""
        if kept := self._kept.pop(question, None):
            self._kept[question], kept.asked_at = kept, self._clock()
            if kept.revision == self._revision() or kept.asked_at < kept.due_at:
                return kept.rendered
        if question not in self._working:
            if len(self._working) >= MAX_WORKING:
                cause = f"{MAX_WORKING} other questions are being answered"
                raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, cause)
            self._working[question] = asyncio.create_task(self._work(question, compute))
        return await asyncio.shield(self._working[question])

    async def _work(self, question: Hashable, compute: Callable[[], object]) -> Rendered:
        revision, slices = self._revision(), _slices(compute)
        rendered, seconds = None, 0.0
        try:
            while rendered is None:
                async with self._turn:
                    await self._sleep(max(0.0, self._rested_at - self._clock()))
                    started = self._clock()
                    try:
                        rendered = next(slices)
                    finally:
                        now = self._clock()
                        self._rested_at = now + (now - started)
                        seconds += now - started
        finally:
            del self._working[question]
        pause = seconds / RENEWAL_SHARE
        self._kept[question] = _Kept(rendered, revision, now, now + pause - seconds, pause)
        if len(self._kept) > MAX_KEPT:
            del self._kept[next(iter(self._kept))]
        return rendered


def _slices(compute: Callable[[], object]) -> Iterator[Rendered | None]:
    view = compute()
    if isinstance(view, Generator):
        view = yield from view
    yield Rendered.of(view)
