"""`berth run` from start to stop: stand by, take over, schedule, and hand over cleanly."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import Any, NoReturn

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.heartbeat import Heartbeat
from scheduler.adapters.kube.lease import Lease, new_identity
from scheduler.adapters.usage.choosing import METRICS_API, UsageSettings
from scheduler.config.election import LeaderElection
from scheduler.config.load import Config
from scheduler.config.publication import publish
from scheduler.engine.engine import Engine
from scheduler.live.driver import Driver, window_for
from scheduler.live.lifetime import drain_on_signal, first_of, supervised
from scheduler.live.takeover import take_over

_EVENT_SECONDS = 8.0  # with the wait for writes, within a pod's default grace period

Monitor = Callable[[Driver, Lease | None], AbstractAsyncContextManager[object]]
Duty = Callable[[Credentials, Driver], Coroutine[Any, Any, NoReturn]]  # runs only on the leader


async def serve(
    config: Config,
    credentials: Credentials,
    monitor: Monitor | None = None,
    duties: Sequence[Duty] = (),
    usage: UsageSettings = METRICS_API,
) -> None:
    """Returns after SIGTERM or SIGINT."""
    with supervised(config.settings) as signals:
        async with ApiClient(credentials, qps=config.qps, burst=config.burst) as client:
            bound = [partial(each, credentials) for each in duties]
            term = _Term(client, config, signals, bound, usage)
            async with monitor(term.driver, term.lease) if monitor else nullcontext():
                await term.run()


class _Term:
    def __init__(
        self,
        client: ApiClient,
        config: Config,
        signals: asyncio.Queue[None],
        duties: Sequence[Callable[[Driver], Coroutine[Any, Any, NoReturn]]],
        usage: UsageSettings,
    ) -> None:
        self._duties = duties
        self._client, self._config, self._signals = client, config, signals
        identity = new_identity()
        publication = publish(config, identity)
        self.lease: Lease | None = None
        self._heartbeat: Heartbeat | None = None
        if config.leader_election:
            self.lease = lease = _lease(client, config.leader_election, identity, publication)
            client.leads = lambda: lease.held
        elif publication:
            self._heartbeat = Heartbeat(client, *config.heartbeat_lease, identity, publication)
        engine = Engine(config.settings, window=window_for(config.qps))
        self.driver = Driver(client, engine, "Scheduling", self._leads, usage)
        self._has_taken_over = self._predecessor_settled = False

    async def run(self) -> None:
        if await first_of(self._check_permissions(), self._signals.get()):
            await first_of(self._watch(), self._campaign())

    def _leads(self) -> bool:
        return self.lease is None or (self._has_taken_over and self.lease.held)

    async def _check_permissions(self) -> None:
        """Or victims could be evicted for a pod that is then never bound."""
        needed = [permissions.BIND, permissions.REPORT]
        if any(profile.preempts for profile in self._config.settings.profiles):
            needed.append(permissions.EVICT)
        plugins = (each for d in self.driver.engine.deciders.values() for each in d.reserving)
        needed += await permissions.to_patch(self._client, (p for e in plugins for p in e.patches))
        await permissions.require(self._client, needed)

    async def _watch(self) -> None:
        """A standby does too. If the Lease is free, the list comes after its holder's end."""
        if self.lease is not None:
            await self.lease.has_contended.wait()
        await self.driver.run()

    async def _campaign(self) -> None:
        lease, driver = self.lease, self.driver
        holding = [self._lead() if lease is None else self._hold(lease)]
        if self._heartbeat is not None:
            holding.append(self._heartbeat.keep())
        try:
            await first_of(drain_on_signal(driver, self._signals), *holding)
        finally:
            if self._heartbeat is not None:
                await self._heartbeat.release()
            if lease is not None:
                await lease.release(
                    settled=self._predecessor_settled and driver.engine.binds_are_settled
                )
        # Events need no Lease, so the successor does not wait for them.
        await first_of(driver.finish_events(_EVENT_SECONDS), self._signals.get())

    async def _hold(self, lease: Lease) -> None:
        self._predecessor_settled = await lease.acquire()
        await first_of(lease.keep(), self._take_over(lease))

    async def _take_over(self, lease: Lease) -> None:
        settled = self._predecessor_settled
        if lease.has_stood_by or not settled:
            self._predecessor_settled = await take_over(
                self.driver, settled=settled, was_standby=lease.has_stood_by
            )
        self._has_taken_over = True
        self.driver.nudge()
        await self._lead()

    async def _lead(self) -> None:
        await first_of(asyncio.Event().wait(), *(duty(self.driver) for duty in self._duties))


def _lease(
    client: ApiClient, election: LeaderElection, identity: str, publication: str | None
) -> Lease:
    return Lease(
        client,
        namespace=election.namespace,
        name=election.name,
        identity=identity,
        duration=election.duration,
        renew_deadline=election.renew_deadline,
        retry_period=election.retry_period,
        publication=publication,
    )
