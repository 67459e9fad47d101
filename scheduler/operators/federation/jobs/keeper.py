"""Keeps each federated Job of the hub, and its one copy.

On the hub it needs: get and patch on jobs, update on jobs/status, create on events
(events.k8s.io), list on priorityclasses, and get on the namespace kube-system.
On a member: get, create, patch and delete on jobs, and list on pods. It also tries to get the
namespaces, serviceaccounts, persistentvolumeclaims, configmaps and secrets that a Job names, and
goes on with a note where it may not.
"""

import asyncio
import time
from collections import Counter
from functools import partial
from typing import NoReturn

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError
from scheduler.adapters.kube.outage import Outage
from scheduler.analysis.federation.choosing import Strategy
from scheduler.analysis.federation.copies import is_leaving
from scheduler.analysis.federation.mirroring import is_finished
from scheduler.analysis.federation.standing import record_in
from scheduler.live.federation.faults import CONNECTING
from scheduler.live.federation.fleet import Fleet
from scheduler.live.federation.probing import identify_hub
from scheduler.live.lifetime import first_of
from scheduler.model.federation.wishes import MANAGER
from scheduler.model.snapshot import decode, dig, key_of
from scheduler.operators.federation.jobs import sweeping
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.dispatching import Dispatcher
from scheduler.operators.federation.jobs.lanes import Lanes
from scheduler.operators.federation.jobs.line import Line
from scheduler.operators.federation.jobs.reasons import ReasonWriter
from scheduler.operators.federation.jobs.rooms import keep_room
from scheduler.operators.federation.jobs.surveying import Surveyor
from scheduler.operators.federation.jobs.working import Worker, pending
from scheduler.operators.hosting import Body

_TICK_SECONDS = 0.5
_LOADING_SECONDS = 10.0  # how long the first choice waits for members and Jobs that still load
_QUIET_SECONDS = 0.3
_REREAD_SECONDS = 300.0  # kopf does not tell of a deletion during a gap in its watch
_REVIEWS_IN_A_SLICE = 50


class JobKeeper:
    def __init__(
        self, hub: ApiClient, fleet: Fleet, strategy: Strategy, start_timeout: float
    ) -> None:
        self._hub, self._fleet = hub, fleet
        self._cases: dict[str, Case] = {}
        self._surveyor = Surveyor(hub, fleet, start_timeout)
        self._worker = Worker(hub, self._surveyor)
        self._reasons = ReasonWriter(hub, self._worker)
        line = Line(fleet, strategy)
        self.choice_seconds = line.choice_seconds
        self._dispatcher = Dispatcher(hub, line, self._reasons, self._review)
        self._lanes = Lanes()
        self._is_running, self._last_arrival = False, 0.0
        self.sent: Counter[str] = self._worker.sent  # copies let run, by member
        self.withdrawn = self._worker.withdrawn  # by member and the event's reason
        fleet.room_changed, fleet.copy_changed = self._dispatcher.room_changed, self._copy_changed

    @property
    def waiting(self) -> int:
        """The Jobs that no member has."""
        return sum(case.wait is not None for case in list(self._cases.values()))

    def observe(self, body: Body, *, is_gone: bool) -> None:
        """Any Job of the hub, on the main loop."""
        if dig(body, "spec", "managedBy") != MANAGER:
            return
        job = decode(msgspec.json.encode(body))
        job.update(apiVersion="batch/v1", kind="Job")  # the items of a list lack them
        job["metadata"].pop("managedFields", None)
        if (case := self._cases.get(job["metadata"]["uid"])) is None:
            case = self._cases[job["metadata"]["uid"]] = Case(job)
            case.read_at = self._last_arrival = time.monotonic()
        case.update(job)
        case.is_gone |= is_gone
        self._review(case)

    async def run(self) -> NoReturn:
        """Only while this process leads."""
        await self._identify_hub()
        await self._let_load()
        self._is_running = True
        try:
            for case in list(self._cases.values()):  # before any choice, for the room they hold
                self._review(case)
                await asyncio.sleep(0)
            while True:
                await first_of(self._tick(), self._dispatcher.run(self._cases), self._reasons.run())
        finally:
            self._is_running = False
            await self._lanes.close()

    async def _identify_hub(self) -> None:
        outage = Outage("tell which cluster the hub is")
        while not self._surveyor.hub_identity:
            try:
                self._surveyor.hub_identity = await identify_hub(self._hub)
            except ApiError as error:
                outage.report(error)
                await asyncio.sleep(outage.next_delay(error))

    async def _let_load(self) -> None:
        began = time.monotonic()
        while True:
            await asyncio.sleep(0.05)
            now, links = time.monotonic(), self._fleet.links.values()
            is_loading = any(link.fault == CONNECTING for link in links)
            is_loading |= now - max(began, self._last_arrival) < _QUIET_SECONDS
            if self._fleet.is_listed and (not is_loading or now - began > _LOADING_SECONDS):
                return

    async def _tick(self) -> NoReturn:
        """For what time alone brings, and for members that come and go."""
        health = None
        while True:
            links = self._fleet.links
            before = health
            health = [
                (n, k.identity, k.is_current, k.site.member.namespaces) for n, k in links.items()
            ]
            due = time.monotonic() - _REREAD_SECONDS
            for number, case in enumerate(list(self._cases.values()), 1):
                if health != before or not case.is_steady or case.read_at < due:
                    self._review(case)
                if number % _REVIEWS_IN_A_SLICE == 0:
                    await asyncio.sleep(0)
            for name, link in links.items() if health != before else ():
                for uid in link.copies:
                    self._sweep(name, uid)
            await asyncio.sleep(_TICK_SECONDS)

    def _copy_changed(self, member: str, uid: str) -> None:
        if case := self._cases.get(uid):
            self._review(case)
        elif self._is_running:
            self._sweep(member, uid)

    def _review(self, case: Case) -> None:
        """From the watches alone. It starts a task if there is something to write."""
        if case.is_gone:
            case.wait = None
            self._cases.pop(case.uid, None)
        if not self._is_running:
            return
        case.is_steady = False
        for name, link in self._fleet.links.items():
            if case.uid in link.copies:
                self._sweep(name, case.uid)
        if not case.is_gone and not self._lanes.is_busy(case.uid):
            self._start_work(case)
        if keep_room(case, self._surveyor, self._hub.now()):
            self._dispatcher.room_changed()
        if case.wait:
            self._dispatcher.wake()

    def _start_work(self, case: Case) -> None:
        seen, record = self._surveyor.recall(case), record_in(case.job)
        is_over = is_finished(case.job) and not is_leaving(case.job)
        is_due = time.monotonic() - case.read_at > _REREAD_SECONDS
        if is_due:
            case.read_at = time.monotonic()
        if pending(case, seen) or (is_due and not is_over):
            member = case.choice.member if case.choice else record.member if record else ""
            lane = member if seen.silent_seconds is None else ""
            work, then = partial(self._worker.work, case), partial(self._review, case)
            self._lanes.start(case.uid, lane, f"keep the Job {key_of(case.job)}", work, then)
        elif case.room is None and seen.silent_seconds is None and not seen.elsewhere:
            case.is_steady = is_over or bool(case.wait or (record and record.started))

    def _sweep(self, member: str, uid: str) -> None:
        link, case = self._fleet.links.get(member), self._cases.get(uid)
        job, hub = case.job if case else None, self._surveyor.hub_identity
        if link and (copy := sweeping.suspect(link, uid, job, hub)):
            work = partial(sweeping.sweep, self._hub, link, uid, copy)
            activity = f"remove a stale copy of the Job {key_of(copy)} from {member}"
            then = partial(self._sweep, member, uid)
            self._lanes.start(f"{member}/{uid}", member, activity, work, then)
