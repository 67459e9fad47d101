"""A kind that is not essential keeps nobody waiting for long."""

import asyncio
import json
from contextlib import asynccontextmanager

from scheduler.adapters.kube.errors import OutcomeUnknown
from scheduler.engine.events import Fault, Listing
from scheduler.live import side_feed
from scheduler.live.feed import Feed
from scheduler.live.warnings import Warnings
from scheduler.model.kinds import POD_GROUPS
from tests.gang_builders import VOLCANO, real_pod_group

KIND = POD_GROUPS[VOLCANO]


class Client:
    """Its lists fail once, and then hang until they are let through."""

    logs_watches = True

    def __init__(self):
        self.errors, self.may_list = [OutcomeUnknown("the webhook is down", 500)], asyncio.Event()

    async def request(self, method, path):
        if path == KIND.root:
            return b'{"resources": [{"name": "podgroups"}]}'
        if self.errors:
            raise self.errors.pop()
        await self.may_list.wait()
        items = [real_pod_group("job", VOLCANO, minMember=1)]
        return json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()

    @asynccontextmanager
    async def stream(self, path, silence):
        yield asyncio.Event().wait


async def test_a_list_that_fails_or_hangs_becomes_a_fault_until_it_works(monkeypatch):
    monkeypatch.setattr(side_feed, "PATIENCE_SECONDS", 0.05)
    events, client = asyncio.Queue(), Client()
    feed = Feed([KIND], events.put_nowait, lambda: None, Warnings())
    assert not feed.is_current
    task = asyncio.create_task(side_feed.SideFeed(client, KIND, feed).run())
    async with asyncio.timeout(30):
        assert await events.get() == Fault(KIND, "the webhook is down")
        assert feed.is_current
        assert not feed.is_up(KIND)
        client.may_list.set()
        assert await events.get() == Listing(KIND)
        while await events.get() != Fault(KIND, ""):
            pass
    assert feed.is_up(KIND)
    task.cancel()
