"""Feeds the engine a kind that only some pods need. Its troubles hold those pods, and no others."""

import asyncio
from typing import Any, NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError
from scheduler.adapters.kube.side_watch import SideFollower, is_forbidden
from scheduler.live.feed import Feed
from scheduler.model.kind import Kind, Object

PATIENCE_SECONDS = 3.0


class SideFeed:
    """A list reaches the engine only when it is whole, so the engine never waits for one."""

    def __init__(self, client: ApiClient, kind: Kind[Any], feed: Feed) -> None:
        self._kind, self._feed = kind, feed
        self._follower = SideFollower(client, kind, self, self._failed)
        self._listed: list[Object] | None = None
        self._unreadable: list[tuple[str, Exception]] = []
        self._is_served = True
        self._trouble = ""  # the last failure, until the watch works again
        self._patience: asyncio.TimerHandle | None = None

    async def run(self) -> NoReturn:
        self._be_patient()
        await self._follower.run()

    def list_again(self) -> None:
        """Decisions wait for it, as for the first list, but not for long."""
        if self._kind not in self._feed.faulty:
            self._feed.awaited(self._kind)
            self._be_patient()
        self._follower.list_again()

    def listing(self, _: Kind[Any]) -> None:
        self._listed, self._unreadable = [], []

    def served(self, _: Kind[Any], is_served: bool) -> None:
        self._is_served = is_served

    def seen(self, kind: Kind[Any], seen: Object) -> None:
        if self._listed is None:
            self._feed.seen(kind, seen)
        else:
            self._listed.append(seen)

    def unreadable(self, kind: Kind[Any], key: str, error: Exception) -> None:
        if self._listed is None:
            self._feed.unreadable(kind, key, error)
        else:
            self._unreadable.append((key, error))

    def listed(self, kind: Kind[Any]) -> None:
        feed, listed, self._listed = self._feed, self._listed or [], None
        feed.listing(kind)
        feed.served(kind, self._is_served)
        for each in listed:
            feed.seen(kind, each)
        for key, error in self._unreadable:
            feed.unreadable(kind, key, error)
        feed.listed(kind)
        if not self._trouble:  # else it may be the watch that fails
            self.resumed(kind)

    def gone(self, kind: Kind[Any], gone: Object) -> None:
        self._feed.gone(kind, gone)

    def interrupted(self, _: Kind[Any]) -> None:
        self._be_patient()

    def resumed(self, kind: Kind[Any]) -> None:
        self._trouble = ""
        self._stop_patience()
        self._feed.fault(kind, "")

    def _failed(self, error: ApiError | Garbled) -> None:
        self._trouble = str(error)
        if is_forbidden(error):
            self._give_up()
        elif self._kind not in self._feed.faulty:
            self.interrupted(self._kind)

    def _be_patient(self) -> None:
        if self._patience is None:
            self._patience = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._give_up)

    def _stop_patience(self) -> None:
        if self._patience is not None:
            self._patience.cancel()
            self._patience = None

    def _give_up(self) -> None:
        self._stop_patience()
        self._feed.fault(self._kind, self._trouble or "the API server has not yet listed them")
