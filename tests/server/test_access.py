import ipaddress
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from scheduler.adapters.kube import reviews
from scheduler.adapters.kube.errors import Unreachable
from scheduler.model.kinds import POD
from scheduler.server import access, monitoring
from scheduler.server.errors import RequestError
from scheduler.server.exposure import Exposure, TlsFiles

ELSEWHERE = ipaddress.ip_address("192.0.2.1")


async def status(gate, token):
    try:
        await gate.require(f"Bearer {token}", "/metrics")
    except RequestError as error:
        return error.status
    return 200


@pytest.fixture
def world(monkeypatch):
    world = SimpleNamespace(now=0.0, valid={"good"}, is_down=False, asked=0)

    async def authenticate(_client, token):
        world.asked += 1
        if world.is_down:
            raise Unreachable("down")
        return reviews.User("reader") if token in world.valid else None

    async def may_get(*_):
        return True

    monkeypatch.setattr(
        access, "reviews", SimpleNamespace(authenticate=authenticate, may_get=may_get)
    )
    monkeypatch.setattr(access, "time", SimpleNamespace(monotonic=lambda: world.now))
    world.gate = access.Access(None, Exposure(ELSEWHERE, 1, TlsFiles(Path("c"), Path("k"), None)))
    return world


async def test_off_loopback_nothing_is_served_without_tls():
    assert await status(access.Access(None, Exposure(ELSEWHERE, 1, None)), "good") == 403


async def test_a_withdrawn_token_stops_working_within_a_minute(world):
    assert await status(world.gate, "good") == 200
    world.valid, world.now = set(), 61
    assert await status(world.gate, "good") == 401


async def test_a_known_reader_is_served_through_a_short_outage_only(world):
    assert await status(world.gate, "good") == 200
    world.is_down, world.now = True, 599
    assert [await status(world.gate, token) for token in ("good", "other")] == [200, 503]
    world.now = 601
    assert await status(world.gate, "good") == 503


async def test_a_flood_of_tokens_reaches_neither_the_api_server_nor_the_reader(world):
    await status(world.gate, "good")
    world.now = 61
    statuses = [await status(world.gate, f"guess-{n}") for n in range(100)]
    assert statuses == [401] * 20 + [429] * 80
    assert (await status(world.gate, "good"), world.asked) == (200, 22)


@pytest.mark.parametrize(("seconds", "code"), [(5, 200), (121, 503)])
async def test_liveness_fails_only_once_a_watch_has_long_been_down(seconds, code):
    feed = SimpleNamespace(down_since={POD: time.monotonic() - seconds})
    driver = SimpleNamespace(last_beat=time.monotonic(), feed=feed)
    response = await monitoring.Monitoring(driver, None, None).routes()["/livez"](
        SimpleNamespace(path="/livez")
    )
    assert response.status == code
