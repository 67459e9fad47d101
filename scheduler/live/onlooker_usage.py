"""Reads use for the commands that only look on. A source that fails costs them only that."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn, TypeVar

from scheduler.adapters.usage.source import Source, UsageError
from scheduler.analysis.usage import Usage
from scheduler.analysis.world import World
from scheduler.live.lifetime import first_of

T = TypeVar("T")

PATIENCE_SECONDS = 2.0
"""How long a command that answers once waits for use."""
REFRESH_SECONDS = 5.0
_RETRY_SECONDS = 30.0
_READING_SHARE, _MAX_PAUSE = 0.05, 120.0
_LOOK_SECONDS = 0.2
_KEPT_SECONDS = 60.0


async def read_once(source: Source, namespace: str | None) -> Usage:
    """The nodes', and with a namespace its pods' too."""
    usage = Usage()

    async def nodes() -> None:
        usage.nodes, usage.why_no_nodes = await _read(source, source.nodes(), PATIENCE_SECONDS)

    pods = [_read_pods(source, usage, namespace, PATIENCE_SECONDS)] if namespace else []
    await asyncio.gather(nodes(), *pods)
    return usage


async def keep_measuring(source: Source, world: World, changed: Callable[[], None]) -> None:
    """Until cancelled."""
    await first_of(_follow_nodes(source, world, changed), _follow_pods(source, world, changed))


async def _follow_nodes(source: Source, world: World, changed: Callable[[], None]) -> NoReturn:
    while True:
        started, before = time.monotonic(), (world.usage.nodes, world.usage.why_no_nodes)
        readings, why = await _read(source, source.nodes())
        if (readings, why) != before:
            world.usage.nodes, world.usage.why_no_nodes = readings, why
            world.measure(world.usage)
            changed()
        await asyncio.sleep(_pause(started, has_failed=bool(why)))


async def _follow_pods(source: Source, world: World, changed: Callable[[], None]) -> NoReturn:
    """Only the namespaces that an answer has asked about since they were last read."""
    usage, due_at = world.usage, dict[str, float]()
    while True:
        now = time.monotonic()
        for namespace in [each for each, due in due_at.items() if due + _KEPT_SECONDS < now]:
            del due_at[namespace], usage.pods[namespace], usage.why_no_pods[namespace]
            changed()
        if wanted := sorted(each for each in usage.asked if due_at.get(each, now) <= now):
            for namespace in wanted:
                usage.asked.discard(namespace)
                await _read_pods(source, usage, namespace)
                changed()
            has_failed = all(usage.why_no_pods[each] for each in wanted)
            due_at |= dict.fromkeys(wanted, time.monotonic() + _pause(now, has_failed=has_failed))
        await asyncio.sleep(_LOOK_SECONDS)


def _pause(started: float, *, has_failed: bool) -> float:
    least = _RETRY_SECONDS if has_failed else REFRESH_SECONDS
    return min(max(least, (time.monotonic() - started) / _READING_SHARE), _MAX_PAUSE)


async def _read_pods(
    source: Source, usage: Usage, namespace: str, seconds: float | None = None
) -> None:
    found = await _read(source, source.pods(namespace), seconds)
    usage.pods[namespace], usage.why_no_pods[namespace] = found


async def _read(
    source: Source, call: Awaitable[Mapping[str, T]], seconds: float | None = None
) -> tuple[Mapping[str, T], str]:
    """The readings, or else why there are none."""
    try:
        async with asyncio.timeout(seconds):
            return await call, ""
    except UsageError as error:
        return {}, str(error)
    except TimeoutError:
        return {}, f"{source.name} did not answer in {seconds:g} s"
