"""`berth run` from start to stop: lead, schedule, and hand over cleanly."""

import asyncio
import socket
import uuid

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.lease import Lease
from scheduler.config.election import LeaderElection
from scheduler.config.load import Config
from scheduler.engine.engine import Engine
from scheduler.live.driver import Driver, window_for
from scheduler.live.lifetime import drain_on_signal, first_of, supervised
from scheduler.live.takeover import fence_pending_pods


async def serve(config: Config, credentials: Credentials) -> None:
    """Returns after SIGTERM or SIGINT."""
    with supervised(config.settings) as signals:
        async with ApiClient(credentials, qps=config.qps, burst=config.burst) as client:
            await _Term(client, config, signals).run()


class _Term:
    def __init__(self, client: ApiClient, config: Config, signals: asyncio.Queue[None]) -> None:
        self._client, self._config, self._signals = client, config, signals
        self._lease: Lease | None = None
        self._driver: Driver | None = None
        self._predecessor_settled: bool | None = None  # None until it leads

    async def run(self) -> None:
        if await first_of(self._check_permissions(), self._signals.get()):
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
            await first_of(self._acquire(lease), self._signals.get())
            if self._predecessor_settled is not None:
                await first_of(lease.keep(), self._take_over())
        finally:
            settled = self._driver is None or self._driver.engine.binds_are_settled
            await lease.release(settled=settled and bool(self._predecessor_settled))

    async def _schedule(self) -> None:
        config, lease = self._config, self._lease
        leads = (lambda: True) if lease is None else (lambda: lease.held)
        engine = Engine(config.settings, window=window_for(config.qps))
        driver = self._driver = Driver(self._client, engine, "Scheduling", leads)
        await first_of(driver.run(), drain_on_signal(driver, self._signals))

    async def _acquire(self, lease: Lease) -> None:
        self._predecessor_settled = await lease.acquire()

    async def _take_over(self) -> None:
        if not self._predecessor_settled:
            await first_of(self._fence(), self._signals.get())
        if self._predecessor_settled:
            await self._schedule()

    async def _fence(self) -> None:
        names = {profile.name for profile in self._config.settings.profiles}
        await fence_pending_pods(self._client, names)
        self._predecessor_settled = True
