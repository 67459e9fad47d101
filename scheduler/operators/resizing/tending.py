"""One namespace's policies. Every round reads afresh all that it acts on, the policies too."""

import asyncio
from collections import ChainMap, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus

import msgspec

from scheduler.adapters.kube import object_writes
from scheduler.adapters.kube.autoscalers import list_autoscalers
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Refused
from scheduler.adapters.kube.listing import list_objects, listed
from scheduler.adapters.kube.outage import Outage
from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.framework.reservation import MergePatch
from scheduler.live.lifetime import first_of
from scheduler.model.errors import BerthError
from scheduler.model.kinds import POD
from scheduler.model.resize_policy import RESIZE_POLICY, Mode, ResizePolicy
from scheduler.model.selector_text import format_selector
from scheduler.model.snapshot import KINDS
from scheduler.model.workload import WorkloadKey, workload_of
from scheduler.operators.resizing import writing
from scheduler.operators.resizing.kills import kills_of
from scheduler.operators.resizing.learning import Learner, SharedSource
from scheduler.operators.resizing.report import Report
from scheduler.operators.resizing.reviewing import Reviewer, Surroundings
from scheduler.operators.resizing.subject import Subject, parse_subject

MAX_PODS = 5000  # of one policy
MAX_POLICIES = 200
_ROUND_SECONDS = 10.0
_IDLE_ROUND_SECONDS = 30.0  # while all only recommend
_LOWERS_MEMORY_LIMITS = (1, 34)

Version = Callable[[], tuple[int, int] | None]


class Tender:
    def __init__(
        self, namespace: str, client: ApiClient, shared: SharedSource, version: Version
    ) -> None:
        self._namespace, self._client, self._version = namespace, client, version
        self.wake = asyncio.Event()
        self._learner = Learner(namespace, shared, self._all_pods, self.wake.set)
        self._reviewer = Reviewer(client, self._learner)
        self._running: dict[str, dict[str, WorkloadKey]] = {}  # by the policy's uid
        self._outage = Outage(f"follow the resize policies of the namespace {namespace}")

    async def run(self) -> None:
        """Until the namespace has no policy."""
        await first_of(self._rounds(), self._learner.run())

    async def _rounds(self) -> None:
        seconds = _ROUND_SECONDS
        while True:
            self.wake.clear()
            try:
                policies = await list_objects(self._client, RESIZE_POLICY, self._namespace)
                if not policies:
                    return
                seconds = min(map(_pause, policies))
                await self._round(policies)
                self._outage.end()
            except BerthError as error:
                if self._client.leads():
                    self._outage.report(error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.wake.wait(), seconds)

    async def _round(self, policies: Sequence[ResizePolicy]) -> None:
        try:
            around = await self._survey(policies)
        except BerthError as error:
            for policy in policies[:MAX_POLICIES]:
                await self._publish(policy, _unready("CannotCheck", f"no pod is resized: {error}"))
            raise
        failure = None
        # A policy whose pods cannot be listed keeps those that it had, and so their history.
        self._running = {each.uid: self._running.get(each.uid, {}) for each in policies}
        for policy in policies:
            try:
                subjects = [] if policy.problem else await self._subjects(policy)
                self._running[policy.uid] = {
                    s.pod.key: workload_of(s.pod)
                    for s in subjects
                    if s.pod.running and not s.has_ended
                }
                report = await self._review(policy, subjects, around)
            except BerthError as error:
                report, failure = _unready("Failed", str(error)), error
            await self._publish(policy, report)
        running = dict(ChainMap(*self._running.values()))
        selection = [(each.selector, each.problem) for each in policies]
        self._learner.follow(running, selection, min(each.step_seconds for each in policies))
        if failure:
            raise failure

    async def _survey(self, policies: Sequence[ResizePolicy]) -> Surroundings:
        client, namespace = self._client, self._namespace
        if len(policies) > MAX_POLICIES:
            raise BerthError(f"the namespace has more than {MAX_POLICIES} policies")
        modes, autoscalers, obstacle = {each.mode for each in policies}, Autoscalers(), None
        found = listed(client, KINDS["LimitRange"], msgspec.json.decode, namespace)
        ranges = [each async for each in found]
        if modes != {Mode.RECOMMEND}:
            obstacle = await writing.obstacle(client, namespace)
        if Mode.APPLY in modes and not obstacle:
            autoscalers = Autoscalers(*await list_autoscalers(client, namespace))
        may_lower = (self._version() or (0, 0)) >= _LOWERS_MEMORY_LIMITS
        return Surroundings(policies, autoscalers, ranges, obstacle, may_lower)

    async def _subjects(self, policy: ResizePolicy) -> list[Subject]:
        subjects: list[Subject] = []
        killed: deque[Subject] = deque(maxlen=MAX_PODS)
        selector = format_selector(policy.selector)
        async for each in listed(self._client, POD, parse_subject, self._namespace, selector):
            if not each.has_ended:
                subjects.append(each)
            elif kills_of([each], self._client.now()):
                killed.append(each)
            if len(subjects) > MAX_PODS:
                raise BerthError(f"{policy.name} selects more than {MAX_PODS:,} pods; split it")
        return [*subjects, *killed]

    async def _all_pods(self) -> dict[str, WorkloadKey]:
        pods = listed(self._client, POD, POD.parse, self._namespace)
        return {each.key: workload_of(each) async for each in pods}

    async def _review(
        self, policy: ResizePolicy, subjects: list[Subject], around: Surroundings
    ) -> Report:
        if policy.problem:
            return _unready("Invalid", policy.problem)
        return await self._reviewer.review(policy, subjects, around)

    async def _publish(self, policy: ResizePolicy, report: Report) -> None:
        status = report.status(policy, self._learner.state, self._client.now())
        if all(policy.status.get(name) == value for name, value in status.items()):
            return
        change = MergePatch({"status": status}, "status")
        try:
            await object_writes.patch(
                self._client, RESIZE_POLICY, policy.key, policy.version, change
            )
        except Refused as error:
            if error.code not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise


def _pause(policy: ResizePolicy) -> float:
    longest = _IDLE_ROUND_SECONDS if policy.mode is Mode.RECOMMEND else _ROUND_SECONDS
    return min(policy.step_seconds, longest)


def _unready(reason: str, message: str) -> Report:
    return Report(ready=("False", reason, message))
