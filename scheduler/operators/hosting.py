"""Runs a kopf operator on a thread and loop of its own, and starts it again when it fails.

kopf cancels every task on its loop when it ends, so it cannot share the engine's. It is slow to
import, so only that thread does.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NoReturn, Protocol

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.outage import Outage
from scheduler.live.driver import Driver
from scheduler.model.errors import BerthError
from scheduler.model.kind import Kind

log = logging.getLogger(__name__)

_MAX_DELAY_SECONDS = 15.0
_STEADY_SECONDS = 10.0  # a run that lasts this long has ended the outage
_STOP_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0

Body = Mapping[str, Any]


class Operator(Protocol):
    """It is made and called on the operator's thread, anew after each failure."""

    @property
    def kinds(self) -> Collection[Kind[Any]]:
        """Each is watched in all namespaces."""

    def observe(self, kind: Kind[Any], body: Body, *, is_gone: bool) -> None:
        """It is not told of a deletion that happens while a watch is down."""

    def run(self) -> Awaitable[NoReturn]: ...


async def let_backlog_pass(driver: Driver) -> None:
    """Binds come before statuses, and loading kopf takes the interpreter for up to a second."""
    await driver.until(lambda: driver.is_at_rest, _PATIENCE_SECONDS)


async def host(
    activity: str,
    make: Callable[[ApiClient], Operator],
    credentials: Credentials,
    leads: Callable[[], bool],
) -> NoReturn:
    """Until cancelled. `activity` follows "cannot" in the log. `leads` is asked on that thread."""
    stop: Future[None] = Future()
    stop.set_running_or_notify_cancel()  # so that a waiter which is cancelled leaves it be
    thread = threading.Thread(
        target=_supervise,
        args=(activity, make, credentials, leads, stop),
        name="operator",
        daemon=True,
    )
    thread.start()
    try:
        while True:
            await asyncio.Future()
    finally:
        stop.set_result(None)
        await asyncio.to_thread(thread.join, _STOP_SECONDS)


def _supervise(
    activity: str,
    make: Callable[[ApiClient], Operator],
    credentials: Credentials,
    leads: Callable[[], bool],
    stop: Future[None],
) -> None:
    outage, crash = Outage(activity, _MAX_DELAY_SECONDS), ""

    async def attempt() -> None:
        from scheduler.operators.running import operate

        asyncio.get_running_loop().call_later(_STEADY_SECONDS, outage.end)
        async with ApiClient(credentials) as client:
            client.leads = lambda: leads() and not stop.done()
            await operate(make(client), client, asyncio.wrap_future(stop))

    while not stop.done():
        try:
            asyncio.run(attempt())
            return
        except BerthError as error:
            outage.report(error)
            delay = outage.next_delay(error)
        except Exception as error:
            if crash != repr(error):
                log.exception("cannot %s, and will keep trying", activity)
            crash, delay = repr(error), _MAX_DELAY_SECONDS
        with suppress(TimeoutError):
            stop.result(delay)
