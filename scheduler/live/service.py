"""`berth run` from start to stop: lead, schedule, and hand over cleanly."""

import asyncio
import logging
import signal
import socket
import uuid
from collections.abc import Coroutine
from typing import Any

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.lease import Lease
from scheduler.config.election import LeaderElection
from scheduler.config.load import Config
from scheduler.live.driver import Driver
from scheduler.live.takeover import fence_pending_pods

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20.0  # within a pod's default grace period


async def serve(config: Config, credentials: Credentials) -> None:
    """Returns after SIGTERM or SIGINT; a second one cuts the wait for unfinished writes short."""
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_log_unless_connection)
    signals: asyncio.Queue[None] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, signals.put_nowait, None)
    async with ApiClient(credentials, qps=config.qps, burst=config.burst) as client:
        await _Term(client, config, signals).run()


class _Term:
    def __init__(self, client: ApiClient, config: Config, signals: asyncio.Queue[None]) -> None:
        self._client, self._config, self._signals = client, config, signals
        self._lease: Lease | None = None
        self._driver: Driver | None = None
        self._predecessor_settled: bool | None = None  # None until it leads

    async def run(self) -> None:
        if await _first_of(self._check_permissions(), self._signals.get()):
            election = self._config.leader_election
            await (self._schedule() if election is None else self._lead(election))

    async def _check_permissions(self) -> None:
        """Or victims could be evicted for a pod that is then never bound."""
        needed = [permissions.BIND, permissions.REPORT]
        if any(profile.post_filters for profile in self._config.settings.profiles):
            needed.append(permissions.EVICT)
        await permissions.require(self._client, needed)

    async def _lead(self, election: LeaderElection) -> None:
        lease = self._lease = Lease(
            self._client,
            namespace=election.namespace,
            name=election.name,
            identity=f"{socket.gethostname()}_{uuid.uuid4()}",
            duration=election.duration,
            renew_deadline=election.renew_deadline,
            retry_period=election.retry_period,
        )
        try:
            await _first_of(self._acquire(lease), self._signals.get())
            if self._predecessor_settled is not None:
                await _first_of(lease.keep(), self._take_over())
        finally:
            settled = self._driver is None or self._driver.engine.binds_are_settled
            await lease.release(settled=settled and bool(self._predecessor_settled))

    async def _schedule(self) -> None:
        config, lease = self._config, self._lease
        leads = (lambda: True) if lease is None else (lambda: lease.held)
        driver = self._driver = Driver(self._client, config.settings, config.qps, leads)
        await _first_of(driver.run(), self._stop_on_signal(driver))

    async def _acquire(self, lease: Lease) -> None:
        self._predecessor_settled = await lease.acquire()

    async def _take_over(self) -> None:
        if not self._predecessor_settled:
            await _first_of(self._fence(), self._signals.get())
        if self._predecessor_settled:
            await self._schedule()

    async def _fence(self) -> None:
        names = {profile.name for profile in self._config.settings.profiles}
        await fence_pending_pods(self._client, names)
        self._predecessor_settled = True

    async def _stop_on_signal(self, driver: Driver) -> None:
        await self._signals.get()
        log.info("stopping")
        await _first_of(driver.drain(_DRAIN_SECONDS), self._signals.get())


def _log_unless_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A connection's failure reaches the request that used it, which reports it in one line."""
    if "transport" not in context:
        loop.default_exception_handler(context)


async def _first_of(*coroutines: Coroutine[Any, Any, object]) -> bool:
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
