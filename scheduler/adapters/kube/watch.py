"""Keeps a sink up to date with every object of one kind: list, watch, and mend as needed."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, Generic, NoReturn, Protocol, TypeVar
from urllib.parse import quote

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.envelopes import Event, EventReader, Garbled, read_stub
from scheduler.adapters.kube.errors import (
    ApiError,
    OutcomeUnknown,
    Refused,
    failure,
    read_status,
)
from scheduler.adapters.kube.outage import Outage
from scheduler.adapters.kube.paging import Pager
from scheduler.adapters.kube.transport import Read
from scheduler.model.kind import Kind, Object

log = logging.getLogger(__name__)

WATCH_SECONDS = (30, 45)
"""The server is asked to end each watch this soon, so a longer silence means a dead connection."""
SILENCE_GRACE_SECONDS = 10.0
TRIAL_SECONDS = 1
"""After a silence, the watch counts as down until one this short has run to its end."""
DISCOVERY_SECONDS = 30.0
"""How often to look for a kind that is not served."""
_TIMER_SLACK_SECONDS = 0.01
CATCH_UP_SECONDS = 0.25
"""How long a reopened watch gets to deliver what was missed, or to say that it cannot."""

T = TypeVar("T", bound=Object)
_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)


class Sink(Protocol):
    """Told of every change, in order. An exception from a method ends `follow`."""

    def listing(self, kind: Kind[Any], /) -> None:
        """A list begins. If it fails midway, this is called again before any `listed`."""

    def seen(self, kind: Kind[Any], obj: Any, /) -> None:
        """Listed, added or modified. After a gap, it may replace a namesake with another UID."""

    def listed(self, kind: Kind[Any], /) -> None:
        """The list is whole: whatever was not reported since `listing` has been deleted."""

    def gone(self, kind: Kind[Any], obj: Any, /) -> None:
        """Deleted. If its last state is unreadable, `obj` has only its name, UID and version."""

    def unreadable(self, kind: Kind[Any], key: str, error: Exception, /) -> None:
        """The object exists, but `kind.parse` cannot read its present state."""

    def served(self, kind: Kind[Any], is_served: bool, /) -> None:
        """Called in each list of an optional kind. One that is not served is listed as empty."""

    def interrupted(self, kind: Kind[Any], /) -> None:
        """Changes are being missed. Called once, and only after the first `listed`."""

    def resumed(self, kind: Kind[Any], /) -> None:
        """The watch works again, after a new list if one was needed."""


async def follow(client: ApiClient, kind: Kind[T], sink: Sink) -> NoReturn:
    await Follower(client, kind, sink).run()


class Follower(Generic[T]):
    def __init__(
        self,
        client: ApiClient,
        kind: Kind[T],
        sink: Sink,
        *,
        annotations: bool = False,
        keep_json: Callable[[T, msgspec.Raw], None] | None = None,
        path: str = "",
        field_selector: str = "",
        label_selector: str = "",
    ) -> None:
        """`keep_json` is given each object with its JSON, just before the sink sees it.

        `path` and the selectors narrow it to a part of the kind.
        """
        self._client = client
        self._kind = kind
        self._parse = kind.parser(annotations=annotations)
        self._sink, self._keep_json = sink, keep_json
        self._outage = Outage(f"watch {kind.plural}", is_logged=client.logs_watches)
        self._path = path or kind.path
        self._narrowing = f"&fieldSelector={_escape(field_selector)}" if field_selector else ""
        self._narrowing += f"&labelSelector={_escape(label_selector)}" if label_selector else ""
        self._pager = Pager(client, self._path, field_selector, label_selector)
        self._version: str | None = None  # None calls for a list.
        self._has_listed = False
        self._has_watched = False
        self._is_served = True
        self._interrupted = False
        self._wants_list = self._fell_silent = False
        self._open_watch: asyncio.Timeout | None = None

    async def run(self) -> NoReturn:
        """Until cancelled. Raises a BerthError only if it cannot get started."""
        while True:
            try:
                fresh = self._version is None or self._wants_list
                if fresh:
                    self._version, self._wants_list = None, False
                    await self._list()
                if not self._wants_list:
                    await self._watch_until_cut(0.0 if fresh else CATCH_UP_SECONDS)
            except (ApiError, Garbled) as error:
                await self._recover(error)

    def list_again(self) -> None:
        """Drops the watch, and begins a new list as soon as it can."""
        self._wants_list = True
        self.reconnect()

    def reconnect(self) -> None:
        """Drops a watch that may be dead, and goes on from the last version."""
        if self._open_watch is not None and not self._open_watch.expired():
            self._open_watch.reschedule(0)

    async def _watch_until_cut(self, catch_up: float) -> None:
        cut = self._open_watch = asyncio.timeout(None)
        try:
            async with cut:
                await (self._watch(catch_up) if self._is_served else self._await_kind())
        except TimeoutError:
            if not cut.expired():
                raise
        finally:
            self._open_watch = None

    def _discovery_seconds(self) -> float:
        return DISCOVERY_SECONDS

    async def _await_kind(self) -> None:
        self._resume()
        await asyncio.sleep(self._discovery_seconds())
        if await is_served(self._client, self._kind):
            self._version = None

    async def _recover(self, error: ApiError | Garbled) -> None:
        expired = is_expired(error)
        if not expired and not self._has_listed:
            self._outage.raise_unless_passing(error)
        if not expired and not self._has_watched and _is_lasting_refusal(error):
            raise error
        is_withdrawn = self._kind.optional and isinstance(error, Refused) and error.code == 404
        if expired or is_withdrawn or isinstance(error, Garbled):
            self._version = None
        if self._has_listed and not self._interrupted:
            self._interrupted = True
            self._sink.interrupted(self._kind)
        if expired:
            log.info("listing %s again: %s", self._kind.plural, error)
        else:
            self._outage.report(error)
        await asyncio.sleep(self._outage.next_delay(error))

    async def _list(self) -> None:
        kind, sink = self._kind, self._sink
        sink.listing(kind)
        self._is_served = await is_served(self._client, kind)
        if kind.optional:
            sink.served(kind, self._is_served)
        if self._is_served:
            async with aclosing(self._pager.pages_ahead()) as pages:
                async for page in pages:
                    for item in page.items or ():
                        self._deliver(item)
        self._version = page.metadata.resource_version if self._is_served else ""
        self._has_listed = True
        sink.listed(kind)

    async def _watch(self, catch_up: float) -> None:
        assert self._version is not None
        start, started_at = self._version, time.monotonic()
        seconds = TRIAL_SECONDS if self._fell_silent else random.randint(*WATCH_SECONDS)
        silence = seconds + SILENCE_GRACE_SECONDS
        path = (
            f"{self._path}?watch=true&allowWatchBookmarks=true"
            f"&resourceVersion={_escape(start)}&timeoutSeconds={seconds}{self._narrowing}"
        )
        events = EventReader()
        try:
            async with self._client.stream(path, silence=silence) as read:
                self._has_watched = True
                if self._fell_silent:
                    await self._consume(read, events)
                    self._fell_silent = False
                elif not self._interrupted or await self._catch_up(read, events, catch_up):
                    self._resume()
                    await self._consume(read, events)
        except OutcomeUnknown:
            self._fell_silent |= time.monotonic() - started_at >= silence - _TIMER_SLACK_SECONDS
            raise
        if self._version == start and time.monotonic() - started_at < 0.5:
            raise OutcomeUnknown(f"the watch of {self._kind.plural} was closed as it opened")

    async def _catch_up(self, read: Read, events: EventReader, seconds: float) -> bool:
        """Whether the stream stays open. An expired version is reported only after the 200."""
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                await self._consume(read, events)
        except TimeoutError:
            if not deadline.expired():
                raise
        return deadline.expired()

    def _resume(self) -> None:
        self._outage.end()
        if self._interrupted:
            self._interrupted = False
            self._sink.resumed(self._kind)

    async def _consume(self, read: Read, events: EventReader) -> None:
        while chunk := await read():
            for event in events.feed(chunk):
                self._apply(event)

    def _apply(self, event: Event) -> None:
        match event.type:
            case "MODIFIED" | "ADDED":
                self._version = self._deliver(event.object)
            case "DELETED":
                last = self._last_state(event.object)
                self._sink.gone(self._kind, last)
                self._version = last.version
            case "BOOKMARK":
                self._version = read_stub(event.object).metadata.resource_version
            case "ERROR":
                status = read_status(event.object)
                request = f"the watch of {self._kind.plural}"
                raise failure(request, status.code or 500, status, "the kubeconfig")
            case _:
                raise Garbled(f"a watch event has the unknown type {event.type[:40]!r}")

    def _deliver(self, raw: msgspec.Raw) -> str:
        """Returns the object's version."""
        try:
            obj = self._parse(raw)
        except _UNREADABLE as error:
            metadata = read_stub(raw).metadata
            key = f"{metadata.namespace}/{metadata.name}" if metadata.namespace else metadata.name
            self._sink.unreadable(self._kind, key, error)
            return metadata.resource_version
        if self._keep_json is not None:
            self._keep_json(obj, raw)
        self._sink.seen(self._kind, obj)
        return obj.version

    def _last_state(self, raw: msgspec.Raw) -> T:
        try:
            return self._parse(raw)
        except _UNREADABLE:
            stub = msgspec.json.encode(read_stub(raw))
        try:
            return self._parse(stub)
        except _UNREADABLE as error:
            # Only a new list can tell the sink now.
            raise Garbled(f"a deleted object is unreadable: {error}") from None


def is_expired(error: Exception) -> bool:
    """Whether the server cannot go on from our version: it is too old, or ahead of a restore."""
    if isinstance(error, Refused):
        return error.code == 410
    return isinstance(error, OutcomeUnknown) and "Too large resource version" in error.message


def _is_lasting_refusal(error: Exception) -> bool:
    return isinstance(error, Refused) and error.code not in (408, 429)


def _escape(text: str) -> str:
    return quote(text, safe="")
