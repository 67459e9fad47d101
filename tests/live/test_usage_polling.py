import asyncio
import logging
from contextlib import asynccontextmanager

import pytest

from scheduler.adapters.usage.health import UsageHealth
from scheduler.adapters.usage.source import CAUSES, UsageError
from scheduler.live import usage_polling
from scheduler.live.usage_polling import UsagePoller
from tests.builders import node, pod
from tests.support.usage import NOW, LoadRig, reading

GOOD = {"a": reading(1)}


class Scripted:
    """Each read takes the next answer that the test gives."""

    name = "the source"

    def __init__(self):
        self.of_nodes, self.of_pods = asyncio.Queue(), asyncio.Queue()

    async def nodes(self):
        return await self._next(self.of_nodes)

    async def pods_in_parts(self):
        yield await self._next(self.of_pods)

    async def _next(self, answers):
        answer = await answers.get()
        answers.task_done()
        if isinstance(answer, Exception):
            raise answer
        return answer


async def give(answers, *given):
    for answer in given:
        answers.put_nowait(answer)
    await asyncio.wait_for(answers.join(), 30)


@asynccontextmanager
async def polling(monkeypatch, pods=("p",)):
    for name in ("NODES_INTERVAL", "PODS_INTERVAL", "PATIENCE_SECONDS"):
        monkeypatch.setattr(usage_polling, name, 0.01)
    rig = LoadRig(node("a"), node("b"), *(pod(name, nodeName="a") for name in pods))
    source, health = Scripted(), UsageHealth()
    poller = UsagePoller(rig.engine.cluster, health, lambda e: e and rig.handle(e), lambda: NOW)
    task = asyncio.create_task(poller.run(source, lambda: asyncio.sleep(0)))
    try:
        yield poller, source, health, rig.engine.cluster.loads
    finally:
        task.cancel()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        *((UsageError(cause, "why"), cause) for cause in CAUSES),
        ({"a": reading(1, at=NOW - 181)}, "stale"),
        ({"10.0.0.1:9100": reading(1)}, "empty"),
    ],
)
async def test_a_failure_drops_the_readings_until_it_passes(monkeypatch, caplog, answer, cause):
    caplog.set_level(logging.INFO)
    async with polling(monkeypatch) as (poller, source, health, loads):
        await give(source.of_nodes, GOOD)
        assert (loads.readings, poller.unmeasured_nodes) == (GOOD, 1)
        await give(source.of_nodes, answer)
        assert (loads.readings, poller.unmeasured_nodes, health.is_up["nodes"]) == ({}, 0, False)
        await give(source.of_nodes, answer, GOOD)
        assert (loads.readings, health.is_up["nodes"]) == (GOOD, True)
    assert +health.failures == {("nodes", cause): 2}
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


async def test_a_cluster_with_no_placed_pod_is_not_asked_about_pods(monkeypatch):
    async with polling(monkeypatch, pods=()) as (_, source, health, _):
        source.of_pods.put_nowait(UsageError("empty", "why"))
        await give(source.of_nodes, GOOD, GOOD)
    assert health.is_up == {"nodes": True, "pods": True}


async def test_silent_nodes_hold_up_neither_scheduling_nor_the_pods(monkeypatch):
    async with polling(monkeypatch) as (poller, source, health, loads):
        assert poller.is_starting
        await give(source.of_pods, UsageError("down", "why"), {"default/p": {"main": reading(1)}})
        await asyncio.sleep(0.02)
        assert (poller.is_starting, len(loads.estimator), health.is_up) == (
            False,
            1,
            {"pods": True},
        )
