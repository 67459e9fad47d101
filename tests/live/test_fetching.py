import asyncio
import threading
from contextlib import asynccontextmanager

import numpy as np

from scheduler import NodePlugin
from scheduler.live import fetching


@asynccontextmanager
async def running(fetch):
    """Yields the fetcher, and a queue of what it tells the engine."""
    plugin = type("Prices", (NodePlugin,), {"fetch": fetch, "refresh_seconds": 0.001})()
    events = asyncio.Queue()
    fetcher = fetching.Fetcher(plugin, events.put_nowait)
    task = asyncio.create_task(fetcher.run())
    yield fetcher, events
    task.cancel()
    await asyncio.wait([task])


async def test_only_changed_data_is_passed_on_and_a_failure_keeps_the_last(caplog):
    shared, array, threads = [1], np.ones(2), set()
    results = iter(
        [{"a": 1}, {"a": 1}, OSError("down"), {"a": 1}, shared, shared, array, array + 0]
    )

    def fetch(self):
        threads.add(threading.current_thread())
        if isinstance(result := next(results), Exception):
            raise result
        return result

    async with running(fetch) as (_, events):
        passed_on = [await events.get() is not None for _ in range(8)]
    assert passed_on == [True, False, False, False, True, True, True, True]
    assert "the plugin Prices keeps its last data: fetch() raised OSError: down" in caplog.text
    assert threading.main_thread() not in threads


async def test_a_stuck_fetch_is_named_and_holds_up_the_start_no_longer(caplog, monkeypatch):
    monkeypatch.setattr(fetching, "PATIENCE_SECONDS", 0.01)
    release = threading.Event()
    async with running(lambda self: release.wait()) as (fetcher, events):
        assert fetcher.is_starting
        assert await events.get() is None
        assert not fetcher.is_starting
        assert "the plugin Prices has been in fetch() for" in caplog.text
        release.set()
        while (event := await events.get()) is None:
            pass
    assert event.data is True
