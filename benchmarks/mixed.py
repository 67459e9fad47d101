"""A cluster in use: many workloads whose pods come and go, beside pods that never fit.

Once a contestant has reported those as unschedulable, pods arrive at a fixed rate, whatever it
does. Then a surge arrives at once, while pods go on starting and ending at that rate.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.ceiling import FOLLOW
from benchmarks.contestants import CEILING, command
from benchmarks.etcd import Entry, open_etcd
from benchmarks.meter import Meter
from benchmarks.production.churn import Churn
from benchmarks.production.cluster import Cluster, Loaded, load, plan
from benchmarks.production.stencils import POD_KEYS
from benchmarks.race import STALL_SECONDS
from benchmarks.stored import reopened, storing
from scheduler.model.errors import BerthError
from scheduler.sandbox.control_plane import ControlPlane

_PODS_PER_NODE = 10
_CREATORS = 32
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Pace:
    rate: float  # pods a second
    steady_pods: int
    surge_pods: int
    rest_seconds: float = 2  # after each phase, for its events


@dataclass(frozen=True)
class Outcome:
    pods_per_second: float  # of the surge, from its start to its last bind
    median_wait: float  # at the steady rate, as are the next two
    p99_wait: float
    cpu_per_pod: float
    peak_bytes: int
    faults: list[str]


def scaled(size: int) -> tuple[Cluster, Pace]:
    """At 5,000: 1,000 nodes, 10,000 running pods, 2,000 that never fit, and 100 a second."""
    fifth = size // 5
    return plan(fifth, _PODS_PER_NODE, 2 * fifth), Pace(fifth / 10, 2 * fifth, 3 * fifth)


def races(turns: Iterable[str], cluster: Cluster, pace: Pace) -> Iterator[tuple[str, Outcome]]:
    with TemporaryDirectory() as scratch:
        with storing(data := Path(scratch, "etcd")) as plane:
            loaded = uvloop.run(load(plane, cluster))
        for contestant in turns:
            with reopened(data) as plane:
                try:
                    outcome = uvloop.run(race(contestant, plane, cluster, loaded, pace))
                except* BerthError as group:
                    raise group.exceptions[0] from None
            yield contestant, outcome


async def race(
    contestant: str, plane: ControlPlane, cluster: Cluster, loaded: Loaded, pace: Pace
) -> Outcome:
    async with open_etcd(plane) as etcd, asyncio.TaskGroup() as tasks:
        churn, changes = Churn(cluster, loaded, etcd, tasks), await etcd.watch(POD_KEYS)
        phases = _Phases(contestant, plane, churn, pace)
        endless = [_follow(changes, churn), churn.send_heartbeats(), churn.send_reports()]
        endless += [churn.send_arrivals() for _ in range(_CREATORS)]
        background = [tasks.create_task(each) for each in endless]
        outcome = await phases.run()
        for each in background:
            each.cancel()
    return outcome


async def _follow(changes: AsyncIterator[Entry], churn: Churn) -> None:
    async for change in changes:
        churn.observe(change)


class _Phases:
    def __init__(self, contestant: str, plane: ControlPlane, churn: Churn, pace: Pace) -> None:
        self._is_blind = contestant == CEILING
        self._plane, self._churn, self._pace = plane, churn, pace
        arguments = [*command(contestant, plane), *[FOLLOW] * self._is_blind]
        self._meter = Meter(contestant, arguments, plane)

    async def run(self) -> Outcome:
        churn = self._churn
        if not self._is_blind:
            await self._wait_for(lambda: len(churn.unmarked), "were not reported as unschedulable")
        churn.roll(time.monotonic())  # shows that it is up
        await self._drain()
        waits, cpu_seconds = await self._roll_steadily()
        rate = await self._surge()
        cuts = quantiles(waits, n=100, method="inclusive")
        faults = [] if self._is_blind else churn.faults
        peak = self._meter.peak_bytes()
        return Outcome(rate, cuts[49], cuts[98], cpu_seconds / len(waits), peak, faults)

    async def _roll_steadily(self) -> tuple[list[float], float]:
        """A wait counts from when the pod was due, so a late generator hides no delay."""
        first, before = len(self._churn.waits), self._meter.read()
        async for due in self._ticks(self._pace.steady_pods):
            self._churn.roll(due)
        await self._drain()
        return self._churn.waits[first:], self._meter.read().cpu_seconds - before.cpu_seconds

    async def _surge(self) -> float:
        churn, pods = self._churn, self._pace.surge_pods
        churn.surge(pods)
        async for _ in self._ticks(pods):
            if not churn.pending:
                break
            churn.end_one()
            churn.start_one()
        await self._drain()
        return pods / max(churn.waits[-pods:])

    async def _ticks(self, count: int) -> AsyncIterator[float]:
        """At random moments, the same in every race."""
        dice, due = random.Random(0), time.monotonic()
        for _ in range(count):
            due += dice.expovariate(self._pace.rate)
            await asyncio.sleep(due - time.monotonic())
            yield due

    async def _drain(self) -> None:
        await self._wait_for(lambda: len(self._churn.pending), "fit, but were not bound")
        await asyncio.sleep(self._pace.rest_seconds)

    async def _wait_for(self, count_left: Callable[[], int], problem: str) -> None:
        deadline = self._meter.read().seconds + STALL_SECONDS
        while left := count_left():
            self._plane.processes.check()
            if self._meter.read().seconds > deadline:
                name = self._meter.child.name
                raise BerthError(f"mixed, {name}: {left} pods {problem} in {STALL_SECONDS:g} s")
            await asyncio.sleep(_POLL_SECONDS)
