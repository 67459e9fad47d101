"""The bucket, on a clock that moves only when it sleeps."""

import asyncio
from types import SimpleNamespace

import pytest

from scheduler.adapters.kube import throttle
from scheduler.adapters.kube.throttle import TokenBucket


@pytest.fixture
def clock(monkeypatch):
    async def sleep(seconds):
        await asyncio.sleep(0)
        clock.now += seconds

    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(throttle, "time", clock)
    monkeypatch.setattr(throttle, "asyncio", SimpleNamespace(Lock=asyncio.Lock, sleep=sleep))
    return clock


async def passes_at(bucket, clock):
    await bucket.take()
    return clock.now


@pytest.mark.parametrize(
    ("qps", "burst", "times"), [(4, 3, [0, 0, 0, 0.25, 0.5]), (0.5, 1, [0, 2, 4, 6, 8])]
)
async def test_a_burst_and_then_the_rate_in_order_of_arrival(clock, qps, burst, times):
    bucket = TokenBucket(qps, burst)
    assert await asyncio.gather(*(passes_at(bucket, clock) for _ in times)) == times


async def test_idle_time_saves_up_only_one_burst(clock):
    bucket = TokenBucket(1, 2)
    clock.now = 100
    assert [await passes_at(bucket, clock) for _ in range(3)] == [100, 100, 101]


async def test_a_caller_that_gives_up_costs_the_next_nothing(clock):
    bucket = TokenBucket(1, 1)
    await bucket.take()
    impatient, patient = (asyncio.create_task(passes_at(bucket, clock)) for _ in range(2))
    await asyncio.sleep(0)
    impatient.cancel()
    assert await patient == 1
