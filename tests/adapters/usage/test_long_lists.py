import asyncio
import io
import json
import math

import pytest

from scheduler.adapters.usage.long_lists import LongList, TooMuchError
from scheduler.adapters.usage.source import UsageError

TRAP = '},{"metric":{"result":[{'
ITEMS = [{"metric": {"pod": f"{n}{TRAP}"}, "more": [{"a": 1}, {"b": 2}]} for n in range(3000)]
REPLY = {"note": "{", "data": {"result": ITEMS}, "warnings": ["late"]}


async def parts_of(text, chunk_bytes=100_000, deadline=math.inf, **options):
    stream = io.BytesIO(text.encode())

    async def read():
        return stream.read(chunk_bytes)

    deadline = min(deadline, asyncio.get_running_loop().time() + 60)
    return [part async for part in LongList(dict, "it", **options).parts(read, deadline)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk_bytes", [61, 4096, 10**7])
async def test_every_item_comes_once_in_small_parts(indent, chunk_bytes):
    parts = await parts_of(json.dumps(REPLY, indent=indent), chunk_bytes)
    assert [item for part in parts for item in part["data"]["result"]] == ITEMS
    assert max(len(part["data"]["result"]) for part in parts) < 1000
    assert parts[-1]["warnings"] == ["late"]


@pytest.mark.parametrize("text", ["", "<html>", json.dumps(REPLY)[:-30]], ids=len)
async def test_what_is_cut_short_or_no_json_is_invalid(text):
    with pytest.raises(UsageError, match="not the JSON"):
        await parts_of(text)


async def test_size_and_time_are_limited():
    with pytest.raises(TooMuchError, match="150,000 bytes"):
        await parts_of(json.dumps(REPLY), limit=150_000)
    with pytest.raises(TimeoutError):
        await parts_of(json.dumps(REPLY), deadline=0)
