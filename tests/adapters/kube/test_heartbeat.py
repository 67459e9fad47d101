"""Replicas that share the Lease which elects nobody."""

import asyncio
import json
import time

import pytest

from scheduler.adapters.kube.errors import failure, read_status
from scheduler.adapters.kube.heartbeat import Heartbeat
from scheduler.model.annotations import PUBLISHED_CONFIGURATION


class OneLease:
    lease = None
    ahead = 0

    def now(self):
        return time.time() + self.ahead

    async def request(self, method, _path, body=None, **_):
        if method != "GET":
            self.lease = body
        if self.lease is None:
            raise failure("GET", 404, read_status(b""), "a test")
        return self.lease


async def beat_once(heartbeat):
    task = asyncio.create_task(heartbeat.keep())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])


@pytest.mark.parametrize(
    ("steps", "holder", "published"),
    [
        ("a -a", "", "a"),
        ("a b -a", "b", "b"),
        ("a b -b", "a", "a"),
        ("a b b -b", "a", "a"),
        ("a b -b -a", "", "a"),
        ("a -a b -b", "", "b"),
        ("a b later -b", "", "b"),
    ],
)
async def test_a_replica_that_stops_leaves_it_to_one_that_may_run(steps, holder, published):
    server = OneLease()
    replicas = {name: Heartbeat(server, "ns", "lease", name, name) for name in "ab"}
    for step in steps.split():
        if step == "later":
            server.ahead = 60
        elif step.startswith("-"):
            await replicas[step[1]].release()
        else:
            await beat_once(replicas[step])
    lease = json.loads(server.lease)
    assert lease["spec"]["holderIdentity"] == holder
    assert lease["metadata"]["annotations"][PUBLISHED_CONFIGURATION] == published
