"""The use of one namespace's selected pods. It runs beside the resizing, which never waits."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from scheduler.adapters.usage.health import UsageHealth
from scheduler.adapters.usage.source import Source, UsageError
from scheduler.analysis.rightsizing.attribution import Attribution
from scheduler.model.errors import BerthError
from scheduler.model.usage import PodReadings
from scheduler.model.workload import WorkloadKey
from scheduler.operators.conditions import State
from scheduler.operators.resizing.pacing import Pace
from scheduler.state.usage.estimator import Estimator
from scheduler.state.usage.profile import DAY, DAYS_KEPT

READER = "resizing"
_SAMPLE_SECONDS = 30.0
_RELOAD_SECONDS = 3600.0  # for workloads that come later, and seldom have a past
_LEAST_SAMPLE_SECONDS, _SAMPLES_SAVED = 15.0, 40
_LEAST_LOAD_SECONDS, _LOADS_SAVED = 600.0, 3
_WAITING = "; the history of newly selected pods is read within 10 minutes"
_PASSING_KINDS = ("Pod", "Job")

Pods = Mapping[str, WorkloadKey]  # by key


class SharedSource:
    """What the namespaces have in common. It is well while it is so for all of them."""

    def __init__(self, source: Source, health: UsageHealth, now: Callable[[], float]) -> None:
        self.source, self.now = source, now
        self.history_turn = asyncio.Lock()
        self.samples = Pace(_LEAST_SAMPLE_SECONDS, _SAMPLES_SAVED, now)
        self.loads = Pace(_LEAST_LOAD_SECONDS, _LOADS_SAVED, now)
        self._health = health
        self._failing: set[str] = set()
        health.expect(READER)

    def note(self, namespace: str, error: UsageError | None) -> None:
        if error:
            self._failing.add(namespace)
            self._health.failed(READER, error, f"no pod of the namespace {namespace} is shrunk")
        else:
            self._failing.discard(namespace)
            if not self._failing:
                self._health.succeeded(READER)


class Learner:
    def __init__(
        self,
        namespace: str,
        shared: SharedSource,
        all_pods: Callable[[], Awaitable[Pods]],
        changed: Callable[[], None],
    ) -> None:
        self.estimator = Estimator()
        self.readings: PodReadings = {}  # none while the source fails
        self.state: State = "Unknown", "NotRead", "the source has not answered yet"
        self._namespace, self._shared, self._changed = namespace, shared, changed
        self._all_pods = all_pods
        self._pods: Pods = {}
        self._selection: object = None
        self._seconds = _SAMPLE_SECONDS
        self._loaded: set[WorkloadKey] = set()
        self._loaded_at = -math.inf
        self._load_error: UsageError | None = None
        self._wake = asyncio.Event()

    def follow(self, pods: Pods, selection: object, seconds: float) -> None:
        """`pods` are the running ones, by key. Another `selection` may bring older workloads."""
        for workload in set(self._pods.values()).difference(pods.values()):
            if workload.kind in _PASSING_KINDS:
                self.estimator.forget(workload)
                self._loaded.discard(workload)
        if selection != self._selection:
            self._loaded_at = -math.inf
        if selection != self._selection or (pods and not self._pods):
            self._wake.set()
        self._pods, self._selection = pods, selection
        self._seconds = min(seconds, _SAMPLE_SECONDS)

    async def run(self) -> NoReturn:
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), self._seconds)
                await asyncio.sleep(wait := self._shared.samples.wait(self._namespace))
                self._wake.clear()
                before, self.state = self.state, await self._read(self._seconds + wait)
                if self.state[:2] != before[:2]:
                    self._changed()
        finally:
            self._shared.note(self._namespace, None)

    async def _read(self, seconds: float) -> State:
        source, previous = self._shared.source, self.readings
        if not self._pods:
            self._shared.note(self._namespace, None)
            return "Unknown", "NoPods", "no selected pod runs"
        self._shared.samples.take(self._namespace)
        try:
            readings = await source.pods(self._namespace)
            waiting = await self._load_history() if source.has_history else set()
        except UsageError as error:
            self.readings = {}
            self._shared.note(self._namespace, error)
            return "False", error.cause.capitalize(), f"nothing is shrunk: {error}"
        known = (key for key, workload in self._pods.items() if workload not in waiting)
        self.readings = {key: readings[key] for key in known if key in readings}
        for key, containers in self.readings.items():
            old = previous.get(key, {})
            new = {name: each for name, each in containers.items() if each != old.get(name)}
            self.estimator.observe(self._pods[key], new, seconds)
        self._shared.note(self._namespace, None)
        return "True", "Fresh", f"from {source.name}{_WAITING if waiting else ''}"

    async def _load_history(self) -> set[WorkloadKey]:
        """Returns the workloads whose history has to wait for the namespace's turn."""
        pods, selection, shared = self._pods, self._selection, self._shared
        is_recent = shared.now() - self._loaded_at < _RELOAD_SECONDS
        if is_recent or self._loaded.issuperset(pods.values()):
            return set()
        if shared.loads.wait(self._namespace):
            if self._load_error:
                raise self._load_error.with_traceback(None)
            return set(pods.values()) - self._loaded
        shared.loads.take(self._namespace)
        try:
            self.estimator = await self._history(pods)
        except UsageError as error:
            self._load_error = error
            raise
        self._loaded, self._load_error = set(pods.values()), None
        if selection == self._selection:
            self._loaded_at = shared.now()
        self._changed()
        return set()

    async def _history(self, pods: Pods) -> Estimator:
        """In a new estimator, so that a failure half way leaves nothing behind."""
        estimator, wanted, now = Estimator(), set(pods.values()), self._shared.now
        async with self._shared.history_turn:
            try:
                attribution = Attribution({**pods, **await self._all_pods()})
            except BerthError as error:
                raise UsageError("down", f"whose history is whose is unknown: {error}") from None
            start = now() - DAYS_KEPT * DAY
            async for series in self._shared.source.history(self._namespace, start, now()):
                workload = attribution.of(series.namespace, series.pod)
                if workload and workload in wanted:
                    estimator.learn(workload, series)
        return estimator
