"""The use of one namespace's selected pods. It runs beside the resizing, which never waits."""

import asyncio
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from scheduler.adapters.usage.health import UsageHealth
from scheduler.adapters.usage.source import Source, UsageError
from scheduler.analysis.rightsizing.attribution import Attribution
from scheduler.model.usage import PodReadings
from scheduler.model.workload import WorkloadKey
from scheduler.operators.conditions import State
from scheduler.state.usage.estimator import Estimator
from scheduler.state.usage.profile import DAY, DAYS_KEPT

READER = "resizing"
_SAMPLE_SECONDS = 30.0
_RELOAD_SECONDS = 3600.0  # for workloads that come later, and seldom have a past
_PASSING_KINDS = ("Pod", "Job")


class SharedSource:
    """What the namespaces have in common. It is well while it is so for all of them."""

    def __init__(self, source: Source, health: UsageHealth, now: Callable[[], float]) -> None:
        self.source, self.now = source, now
        self.history_turn = asyncio.Lock()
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
    def __init__(self, namespace: str, shared: SharedSource, changed: Callable[[], None]) -> None:
        self.estimator = Estimator()
        self.readings: PodReadings = {}  # none while the source fails
        self.state: State = "Unknown", "NotRead", "the source has not answered yet"
        self._namespace, self._shared, self._changed = namespace, shared, changed
        self._pods: Mapping[str, WorkloadKey] = {}
        self._selection: object = None
        self._seconds = _SAMPLE_SECONDS
        self._loaded: set[WorkloadKey] = set()
        self._loaded_at = -math.inf
        self._wake = asyncio.Event()

    def follow(self, pods: Mapping[str, WorkloadKey], selection: object, seconds: float) -> None:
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
                self._wake.clear()
                before, self.state = self.state, await self._read()
                if self.state[:2] != before[:2]:
                    self._changed()
        finally:
            self._shared.note(self._namespace, None)

    async def _read(self) -> State:
        source, previous = self._shared.source, self.readings
        if not self._pods:
            self._shared.note(self._namespace, None)
            return "Unknown", "NoPods", "no selected pod runs"
        try:
            readings = await source.pods(self._namespace)
            if source.has_history:
                await self._load_history()
        except UsageError as error:
            self.readings = {}
            self._shared.note(self._namespace, error)
            return "False", error.cause.capitalize(), f"nothing is shrunk: {error}"
        self.readings = {key: readings[key] for key in self._pods if key in readings}
        for key, containers in self.readings.items():
            old = previous.get(key, {})
            new = {name: each for name, each in containers.items() if each != old.get(name)}
            self.estimator.observe(self._pods[key], new, self._seconds)
        self._shared.note(self._namespace, None)
        return "True", "Fresh", f"from {source.name}"

    async def _load_history(self) -> None:
        """Into a new estimator, so that a failure half way leaves nothing behind."""
        pods, now = self._pods, self._shared.now
        if self._loaded.issuperset(pods.values()) or now() - self._loaded_at < _RELOAD_SECONDS:
            return
        estimator, attribution, selection = Estimator(), Attribution(pods), self._selection
        async with self._shared.history_turn:
            start = now() - DAYS_KEPT * DAY
            async for series in self._shared.source.history(self._namespace, start, now()):
                if workload := attribution.of(series.namespace, series.pod):
                    estimator.learn(workload, series)
        self.estimator, self._loaded = estimator, set(pods.values())
        if selection == self._selection:
            self._loaded_at = now()
        self._changed()
