"""The operator: it compares what kopf sees with the engine's reports, and writes the difference."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NoReturn

import msgspec

from scheduler.adapters.kube import object_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.outage import Outage
from scheduler.adapters.kube.throttle import TokenBucket
from scheduler.analysis.queues.report import QueueReport
from scheduler.framework.reservation import MergePatch
from scheduler.live.lifetime import first_of
from scheduler.model.kind import Kind
from scheduler.model.kinds import QUEUE
from scheduler.model.queue import QueueSpec, parse_queue
from scheduler.operators.conditions import Status
from scheduler.operators.hosting import Body
from scheduler.operators.queues.backlog import Backlog
from scheduler.operators.queues.status import patch_between, status_of

log = logging.getLogger(__name__)

ACTIVITY = "keep the status of queues"
WRITES_A_SECOND = 10
BURST = 50
_POLL_SECONDS = 0.2
_MAX_DELAY_SECONDS = 15.0
_ALTERATIONS_OF_A_RIVAL = 5


@dataclass(slots=True)
class _Seen:
    spec: QueueSpec
    generation: int
    version: str
    status: Status
    is_ours: bool = False  # the status is what was last written here
    compared: QueueReport | None = None


class StatusKeeper:
    kinds = (QUEUE,)

    def __init__(self, reports: Callable[[], Sequence[QueueReport]], client: ApiClient) -> None:
        """`reports` gives another object whenever there is news."""
        self._latest, self._client = reports, client
        self._reports: dict[str, QueueReport] = {}
        self._seen: dict[str, _Seen] = {}
        self._backlog, self._has_work = Backlog(), asyncio.Event()
        self._outage = Outage(ACTIVITY, _MAX_DELAY_SECONDS)
        self._alterations: Counter[str] = Counter()
        self._has_rival = False

    def observe(self, kind: Kind[Any], body: Body, *, is_gone: bool) -> None:
        metadata = body["metadata"]
        name, version = metadata["name"], metadata["resourceVersion"]
        if is_gone:
            self._forget(name)
        elif (old := self._seen.get(name)) is None or old.version != version:
            spec, status = parse_queue(msgspec.json.encode(body)), body.get("status") or {}
            self._seen[name] = _Seen(spec, metadata["generation"], version, status)
            if old and old.is_ours and old.status != status:
                self._note_alteration(name)

    async def run(self) -> NoReturn:
        while True:
            await first_of(self._compare(), self._write_all())

    async def _compare(self) -> NoReturn:
        """Once for each round of reports, which bounds the cost of a fight with another writer."""
        compared = None
        while True:
            if (reports := self._latest()) is not compared:
                compared, self._reports = reports, {each.spec.key: each for each in reports}
                for name, report in self._reports.items():
                    if seen := self._seen.get(name):
                        self._note_difference(name, seen, report)
            await asyncio.sleep(_POLL_SECONDS)

    def _note_difference(self, name: str, seen: _Seen, report: QueueReport) -> None:
        before, seen.compared = seen.compared, report
        if before == report or (before and name in self._backlog and _is_as_well(before, report)):
            return
        if patch := self._patch(seen, report):
            self._backlog.add(name, is_urgent="conditions" in patch)
            self._has_work.set()

    def _patch(self, seen: _Seen, report: QueueReport) -> Status:
        if msgspec.structs.replace(seen.spec, version=report.spec.version) != report.spec:
            return {}  # one of the two watches is behind
        wanted = status_of(report, seen.generation, seen.status, self._client.now())
        return patch_between(seen.status, wanted)

    async def _write_all(self) -> NoReturn:
        bucket = TokenBucket(WRITES_A_SECOND, BURST)
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._backlog:
                await bucket.take()
                await self._write(self._backlog.pop())

    async def _write(self, name: str) -> None:
        if (seen := self._seen.get(name)) is None:
            return
        report = seen.compared = self._reports.get(name)
        if report is None or not (patch := self._patch(seen, report)):
            return
        change = MergePatch({"status": patch}, "status")
        wanted = {**seen.status, **patch}
        wanted["used"] = {resource: used for resource, used in wanted["used"].items() if used}
        try:
            seen.version = await object_writes.patch(
                self._client, QUEUE, name, seen.version, change
            )
        except ApiError as error:
            seen.compared = None
            await self._failed(name, seen, error)
        else:
            seen.status, seen.is_ours = wanted, True
            self._outage.end()

    async def _failed(self, name: str, seen: _Seen, error: ApiError) -> None:
        code = error.code if isinstance(error, Refused) else None
        if code == HTTPStatus.NOT_FOUND:
            if self._seen.get(name) is seen:
                self._forget(name)
        elif code != HTTPStatus.CONFLICT and self._client.leads():
            self._outage.report(error)
            await asyncio.sleep(self._outage.next_delay(error))

    def _forget(self, name: str) -> None:
        self._seen.pop(name, None)
        self._alterations.pop(name, None)

    def _note_alteration(self, name: str) -> None:
        self._alterations[name] += 1
        if self._alterations[name] >= _ALTERATIONS_OF_A_RIVAL and not self._has_rival:
            self._has_rival = True
            log.warning(
                "something else keeps changing the status of queue %s; if it is another release "
                "of Berth, set queues.status=false in one of the two",
                name,
            )


def _is_as_well(before: QueueReport, report: QueueReport) -> bool:
    """Then only its figures can have changed."""
    has_same_faults = (before.fault, before.overpromise) == (report.fault, report.overpromise)
    return has_same_faults and before.spec.version == report.spec.version
