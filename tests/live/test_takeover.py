import asyncio

from scheduler.adapters.kube.errors import OutcomeUnknown
from scheduler.live.takeover import fence_all


async def test_a_fence_that_keeps_failing_is_tried_every_second(monkeypatch):
    pauses, sleep = [], asyncio.sleep

    async def pause(seconds):
        pauses.append(seconds)
        await sleep(0)

    async def touch():
        if len(pauses) < 20:
            raise OutcomeUnknown("the API server failed", 500)

    monkeypatch.setattr(asyncio, "sleep", pause)
    assert await fence_all([touch], "pods", 1)
    assert len(pauses) == 20
    assert max(pauses) <= 1
