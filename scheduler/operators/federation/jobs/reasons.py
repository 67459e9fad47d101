"""Stores why each Job waits. These writes are the least urgent, and are paced."""

import asyncio
import time
from contextlib import suppress
from typing import NoReturn
from weakref import WeakKeyDictionary

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError
from scheduler.adapters.kube.throttle import TokenBucket
from scheduler.analysis.federation.standing import record_in
from scheduler.analysis.federation.steps import Tell
from scheduler.model.federation.record import Record, waiting_record
from scheduler.operators.federation.jobs import api
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.working import Worker

WRITES_A_SECOND = 5
BURST = 20
_FIRST_PAUSE_SECONDS = 1.0  # between two writes to one Job; it doubles
_LONGEST_PAUSE_SECONDS = 120.0


class ReasonWriter:
    def __init__(self, hub: ApiClient, worker: Worker) -> None:
        self._hub, self._worker = hub, worker
        self._due: dict[Case, dict[str, str]] = {}
        self._paused: WeakKeyDictionary[Case, tuple[float, float]] = WeakKeyDictionary()
        self._has_work = asyncio.Event()

    def note(self, case: Case, reasons: dict[str, str]) -> None:
        until, _ = self._paused.get(case, (0.0, 0.0))
        if case in self._due or (time.monotonic() >= until and _news(case, reasons)):
            self._due[case] = reasons
            self._has_work.set()

    async def run(self) -> NoReturn:
        bucket = TokenBucket(WRITES_A_SECOND, BURST)
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._due:
                case = next(iter(self._due))
                if case.wait:
                    await bucket.take()
                if record := _news(case, self._due.pop(case)):
                    await self._write(case, record)

    async def _write(self, case: Case, record: Record) -> None:
        _, pause = self._paused.get(case, (0.0, _FIRST_PAUSE_SECONDS))
        self._paused[case] = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE_SECONDS)
        with suppress(ApiError):  # it is noted again
            await api.store(self._hub, case.job, record)
            if not (case.wait and case.wait.problem):
                each = "; ".join(
                    f"{name}: {why.rstrip('.')}" for name, why in record.reasons.items()
                )
                await self._worker.tell(
                    case, Tell("Waiting", f"No member can take it: {each or record.problem}")
                )


def _news(case: Case, reasons: dict[str, str]) -> Record | None:
    old = record_in(case.job)
    if case.wait is None or case.is_gone or (old and old.member):
        return None
    problem = case.wait.problem or ("" if reasons else "there is no MemberCluster")
    record = waiting_record(case.uid, reasons, problem)
    return None if record == old else record
