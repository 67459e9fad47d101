"""How a long-running command is stopped."""

import asyncio
import logging
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from scheduler.framework.profile import Settings
from scheduler.live.driver import Driver
from scheduler.live.watchdog import Watchdog

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20.0  # within a pod's default grace period

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def supervised(settings: Settings) -> Iterator[asyncio.Queue[None]]:
    """Watches over users' plugins, and gives a queue with an item for each SIGTERM or SIGINT."""
    signals = stop_signals()
    with Watchdog(settings) as watchdog:
        for number in _SIGNALS:
            # The loop still hears of it, through its wake-up pipe, but only while it turns.
            signal.signal(number, lambda *_: watchdog.exit_if_stuck())
        yield signals


def stop_signals() -> asyncio.Queue[None]:
    """Readies the loop for a long run. The queue gets an item for each SIGTERM or SIGINT."""
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_log_unless_connection)
    signals: asyncio.Queue[None] = asyncio.Queue()
    for number in _SIGNALS:
        loop.add_signal_handler(number, signals.put_nowait, None)
    return signals


async def drain_on_signal(driver: Driver, signals: asyncio.Queue[None]) -> None:
    """A second signal cuts the wait for unfinished writes short."""
    await signals.get()
    log.info("stopping")
    if not await first_of(driver.drain(_DRAIN_SECONDS), signals.get()):
        signals.put_nowait(None)  # for any wait that follows


def _log_unless_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A connection's failure reaches the request that used it, which reports it in one line."""
    if "transport" not in context:
        loop.default_exception_handler(context)


async def first_of(*coroutines: Coroutine[Any, Any, object]) -> bool:
    """Runs them until one ends, cancels the rest, and raises what any of them raised.

    True if the first one given ran to its end.
    """
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    return not tasks[0].cancelled()
