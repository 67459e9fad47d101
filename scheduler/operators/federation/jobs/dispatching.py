"""Goes through the line whenever that may help, in at most half of the loop's time."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError
from scheduler.adapters.kube.outage import Outage
from scheduler.operators.federation.jobs import api
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.line import Line, class_of
from scheduler.operators.federation.jobs.reasons import ReasonWriter

_SLICE_SECONDS = 0.005
_PAUSE_SECONDS = 0.05
_IDLE_SECONDS = 1.0  # a shun lapses with no news
_REFRESH_SECONDS = 30.0


class Dispatcher:
    def __init__(
        self, hub: ApiClient, line: Line, reasons: ReasonWriter, chosen: Callable[[Case], None]
    ) -> None:
        self._hub, self._line, self._reasons, self._chosen = hub, line, reasons, chosen
        self._has_work = asyncio.Event()
        self._outage = Outage("read the hub's PriorityClasses")
        self._refreshed_at = -math.inf
        self._classes_asked: set[str] = set()

    def wake(self) -> None:
        self._has_work.set()

    def room_changed(self) -> None:
        self._line.room_changed()
        self.wake()

    async def run(self, cases: Mapping[str, Case]) -> NoReturn:
        while True:
            self._has_work.clear()
            if classes := {class_of(case.job) for case in cases.values() if case.wait}:
                await self._refresh(classes)
                await self._go_through(list(cases.values()))
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):
                    await self._has_work.wait()

    async def _go_through(self, cases: list[Case]) -> None:
        began = time.monotonic()
        for outcome in self._line.go_through(cases, self._hub.now()):
            match outcome:
                case (case, None):
                    self._chosen(case)
                case (case, dict() as reasons):
                    self._reasons.note(case, reasons)
            if (spent := time.monotonic() - began) > _SLICE_SECONDS:
                await asyncio.sleep(min(spent, _PAUSE_SECONDS * 5))
                began = time.monotonic()

    async def _refresh(self, classes: set[str]) -> None:
        if time.monotonic() - self._refreshed_at > _REFRESH_SECONDS:
            self._line.room_changed()  # in case a change told of nothing
        elif classes <= self._classes_asked:
            return
        self._refreshed_at, self._classes_asked = time.monotonic(), classes
        try:
            found = await api.priority_classes(self._hub)
        except ApiError as error:
            self._outage.report(error)
            return
        self._outage.end()
        default = min((each["value"] for each in found if each.get("globalDefault")), default=0)
        self._line.priorities = {c["metadata"]["name"]: c["value"] for c in found} | {"": default}
