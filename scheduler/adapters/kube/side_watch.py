"""Follows a kind that only some pods need, so that no failure ends it."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.outage import Outage
from scheduler.adapters.kube.watch import Follower, Sink, T, is_expired
from scheduler.model.kind import Kind

POLL_SECONDS = 2.0


class SideFollower(Follower[T]):
    def __init__(
        self,
        client: ApiClient,
        kind: Kind[T],
        sink: Sink,
        failed: Callable[[ApiError | Garbled], None],
    ) -> None:
        """`failed` hears of each failure, in place of `interrupted`, even before the first list."""
        super().__init__(client, kind, sink)
        self._outage, self._failed = Outage(f"watch {kind.full_name}"), failed

    def _discovery_seconds(self) -> float:
        return POLL_SECONDS

    async def _recover(self, error: ApiError | Garbled) -> None:
        is_withdrawn = isinstance(error, Refused) and error.code == HTTPStatus.NOT_FOUND
        is_routine = is_withdrawn or is_expired(error)
        # Discovery tells a right that is missing from a definition that has gone.
        if is_routine or isinstance(error, Garbled) or is_forbidden(error):
            self._version = None
        if not is_routine:
            self._outage.report(error)
        self._interrupted = True
        self._failed(error)
        asked = error.retry_after if isinstance(error, ApiError) else 0.0
        await asyncio.sleep(min(self._outage.next_delay(error), max(asked, POLL_SECONDS)))


def is_forbidden(error: Exception) -> bool:
    return isinstance(error, Refused) and error.code == HTTPStatus.FORBIDDEN
