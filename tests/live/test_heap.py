import asyncio

import psutil

from scheduler.live import heap


async def test_holes_in_the_heap_stop_being_resident(monkeypatch):
    monkeypatch.setattr(heap, "TRIM_SECONDS", 0)
    blocks = [b"x" * (60_000 + n) for n in range(1000)]
    kept = blocks[::20]  # these pin the heap's end
    del blocks
    before = psutil.Process().memory_info().rss
    trimming = asyncio.create_task(heap.keep_trimmed())
    await asyncio.sleep(0.01)
    trimming.cancel()
    assert before - psutil.Process().memory_info().rss > 10 * sum(map(len, kept))
