"""Takes one Job's steps, each from a fresh read of the Job and its copy."""

import logging
import time
from collections import Counter
from contextlib import suppress
from http import HTTPStatus

from scheduler.adapters.kube import pod_events
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused, one_line
from scheduler.analysis.federation import steps
from scheduler.analysis.federation.copies import copy_of
from scheduler.analysis.federation.following import next_steps
from scheduler.analysis.federation.standing import record_in
from scheduler.analysis.federation.steps import Situation, Step, Tell
from scheduler.model.federation.record import Record, waiting_record
from scheduler.model.federation.wishes import MANAGER
from scheduler.model.snapshot import key_of
from scheduler.operators.federation.jobs import api
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.checking import check
from scheduler.operators.federation.jobs.surveying import Surveyor, client_of

log = logging.getLogger(__name__)

_MAX_STEPS = 12  # then others get a turn
_NORMAL = ("Sent", "Adopted", "Unchecked", "Waiting")
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def pending(case: Case, seen: Situation) -> list[Step]:
    """Also notes whether the Job is in line."""
    found = list(next_steps(seen))
    case.wait = next((step for step in found if isinstance(step, steps.Wait)), None)
    if not any(isinstance(step, steps.Claim) for step in found):
        case.choice = None
    return [step for step in found if step != case.wait and not _was_told(case, step)]


def _was_told(case: Case, step: Step) -> bool:
    return isinstance(step, Tell) and (step.reason, step.note) in case.told


class Worker:
    def __init__(self, hub: ApiClient, surveyor: Surveyor) -> None:
        self._hub, self._surveyor = hub, surveyor
        self.sent: Counter[str] = Counter()
        self.withdrawn: Counter[tuple[str, str]] = Counter()

    async def work(self, case: Case) -> bool:
        """False if a step is left that did not succeed. Raises an ApiError if a server is away."""
        tried: list[Step] = []
        for _ in range(_MAX_STEPS):
            before = case.job
            if (job := await api.read_own(self._hub, case.job, case.uid)) is None:
                case.is_gone = True
                return True
            if case.job is before:
                case.job = job
            case.update(job)
            seen = await self._surveyor.read(case)
            left = pending(case, seen)
            if (step := next((each for each in left if each not in tried), None)) is None:
                return not left and not seen.has_orphans  # they are asked for at a slowing pace
            try:
                await self._take(step, case, seen)
            except Refused as error:
                if api.has_code(error, HTTPStatus.CONFLICT):
                    continue
                if error.code != HTTPStatus.NOT_FOUND:
                    await self.tell(case, Tell("Refused", str(error)))
            tried.append(step)
        return False

    async def tell(self, case: Case, event: Tell | None) -> None:
        if event is None or (event.reason, event.note) in case.told:
            return
        case.told.append((event.reason, event.note))
        note = one_line(event.note)
        metadata, kind = case.job["metadata"], "Normal" if event.reason in _NORMAL else "Warning"
        log.info("the Job %s: %s", key_of(case.job), note)
        about = {name: metadata[name] for name in ("namespace", "name", "uid")}
        about |= {"apiVersion": "batch/v1", "kind": "Job"}
        with suppress(ApiError):  # the log has it
            await pod_events.post_about(
                self._hub, about, (kind, "Federating"), event.reason, note, time.time_ns(), MANAGER
            )

    async def _take(self, step: Step, case: Case, seen: Situation) -> None:
        hub, job = self._hub, seen.job
        record = record_in(job) or waiting_record(case.uid, {})
        match step:
            case Tell():
                await self.tell(case, step)
            case steps.Claim(claimed):
                await self._claim(case, seen, claimed)
            case steps.Store(stored, event):
                case.claim = None
                await api.store(hub, job, stored)
                if event and event.reason == "Sent":
                    self.sent[stored.member] += 1
                await self.tell(case, event)
            case steps.Vacate():
                await self._vacate(case, seen, record.member, step)
            case steps.Create():
                await self._create(case, seen, record)
            case steps.Amend(spec) if seen.copy:
                await api.amend(self._client(record), seen.copy, spec)
            case steps.Mark(metadata) if seen.copy:
                await api.mark(self._client(record), seen.copy, metadata)
            case steps.Delete(if_idle) if seen.copy:
                if not (if_idle and await api.has_pod(self._client(record), job, api.BOUND)):
                    await api.delete(self._client(record), seen.copy, only_as_seen=if_idle)
            case steps.Mirror(status, event):
                await api.put_status(hub, job, status)
                await self.tell(case, event)
            case steps.LetGo(event):
                await self.tell(case, event)
                await api.let_go(hub, job)

    async def _claim(self, case: Case, seen: Situation, record: Record) -> None:
        try:
            client = self._client(record)
            refusal, unchecked = await check(client, seen.job, self._surveyor.hub_identity)
        except ApiError as error:
            refusal, unchecked = str(error), ()
        if refusal:
            case.choice = None
            case.shun(record.member, refusal, self._hub.now())
            await self.tell(case, Tell("NotSent", f"Not sent to {record.member}: {refusal}"))
            return
        case.claim = record
        await api.store(self._hub, seen.job, record)
        if unchecked:
            note = f"Berth may not ask whether {record.member} has the {', '.join(unchecked)}"
            await self.tell(case, Tell("Unchecked", note))

    async def _create(self, case: Case, seen: Situation, record: Record) -> None:
        hub = self._surveyor.hub_identity
        try:
            await api.create(self._client(record), copy_of(seen.job, hub, record.attempt))
        except Refused as error:
            why = f"it refused the copy: {error.message or error}"
            if error.code == HTTPStatus.CONFLICT:  # by an earlier try, or a stranger's Job
                why = (await check(self._client(record), seen.job, hub)).refusal
            if not why or error.code in _PASSING:
                raise
            await self._vacate(case, seen, record.member, steps.Vacate("NotSent", why))

    async def _vacate(self, case: Case, seen: Situation, member: str, step: steps.Vacate) -> None:
        case.claim = None
        case.shun(member, step.why, self._hub.now())
        await api.store(self._hub, seen.job, waiting_record(case.uid, {member: step.why}))
        what = "Not sent to"
        if step.reason != "NotSent":
            what = "Taken from"
            self.withdrawn[member, step.reason] += 1
            case.told.clear()  # whatever comes next is news
        await self.tell(case, Tell(step.reason, f"{what} {member}: {step.why}"))

    def _client(self, record: Record) -> ApiClient:
        return client_of(self._surveyor.link_of(record), record.identity)
