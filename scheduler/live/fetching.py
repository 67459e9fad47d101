"""Keeps a plugin's outside data fresh, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NoReturn

from scheduler.engine.events import Event, Fetched
from scheduler.framework.guard.calls import describe_error
from scheduler.framework.policy import Policy
from scheduler.live.warnings import Warnings

PATIENCE_SECONDS = 10.0
_FIRST_RETRY_SECONDS = 1.0
_NOTHING = object()


class Fetcher:
    """One fetch at a time. After a failure the last data stays."""

    def __init__(self, plugin: Policy, handle: Callable[[Event | None], None]) -> None:
        self._plugin, self._handle = plugin, handle
        self._warnings = Warnings()
        self._data = _NOTHING
        # Until the first fetch has ended or is overdue, pods would be tried in vain.
        self.is_starting = True

    async def run(self) -> NoReturn:
        plugin, retry = self._plugin, _FIRST_RETRY_SECONDS
        while True:
            data, failure = await self._fetch()
            self.is_starting = False
            if data is not _NOTHING:
                self._data = data
            self._handle(None if data is _NOTHING else Fetched(plugin, data))
            if failure:
                outcome = "has no data" if self._data is _NOTHING else "keeps its last data"
                self._warnings.warn(outcome, f"the plugin {plugin.name} {outcome}: {failure}")
            await asyncio.sleep(
                min(retry, plugin.refresh_seconds) if failure else plugin.refresh_seconds
            )
            retry = min(2 * retry, plugin.refresh_seconds) if failure else _FIRST_RETRY_SECONDS

    async def _fetch(self) -> tuple[object, str]:
        result: Future[tuple[object, str]] = Future()
        result.set_running_or_notify_cancel()
        # Not a pool's thread: one that never returns must not keep the process from ending.
        threading.Thread(target=lambda: result.set_result(self._call()), daemon=True).start()
        outcome, waited = asyncio.wrap_future(result), 0.0
        while not (await asyncio.wait([outcome], timeout=PATIENCE_SECONDS))[0]:
            waited += PATIENCE_SECONDS
            text = f"the plugin {self._plugin.name} has been in fetch() for {waited:.0f} s"
            self._warnings.warn("stuck", text)
            self.is_starting = False
            self._handle(None)
        return outcome.result()

    def _call(self) -> tuple[object, str]:
        """New data or _NOTHING, and the failure if there was one."""
        try:
            data = self._plugin.fetch()
        except BaseException as error:
            return _NOTHING, f"fetch() raised {describe_error(error)}"
        return (_NOTHING if _is_unchanged(self._data, data) else data), ""


def _is_unchanged(old: object, new: object) -> bool:
    """The very same object may have been changed in place, and arrays refuse to be compared."""
    try:
        return old is not new and (old == new) is True
    except Exception:
        return False
