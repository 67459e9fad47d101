"""`berth federate` from start to stop. A standby reads no Secret and follows no member."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import NamedTuple, NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.lease import Lease, new_identity
from scheduler.analysis.federation.choosing import Strategy
from scheduler.config.election import DURATION, RENEW_DEADLINE, RETRY_PERIOD
from scheduler.live.federation.fleet import Fleet
from scheduler.live.federation.kubeconfigs import Kubeconfigs
from scheduler.live.federation.link import Hub
from scheduler.live.federation.probing import identify_hub
from scheduler.live.heap import keep_trimmed
from scheduler.live.lifetime import first_of, stop_signals
from scheduler.model.federation.lease import LEASE
from scheduler.operators.federation.jobs.keeper import JobKeeper
from scheduler.operators.federation.prerequisites import check_hub
from scheduler.operators.federation.relay import JobRelay
from scheduler.operators.federation.reporting import Reporter
from scheduler.operators.hosting import host

log = logging.getLogger(__name__)

_BEAT_SECONDS = 1.0


class Options(NamedTuple):
    namespace: str
    strategy: Strategy
    start_timeout: float
    trusts_kubeconfigs: bool


class Federation:
    def __init__(self, hub: ApiClient, credentials: Credentials, options: Options) -> None:
        self.client, self._credentials, self._options = hub, credentials, options
        self.lease = Lease(
            hub,
            namespace=options.namespace,
            name=LEASE,
            identity=new_identity(),
            duration=DURATION,
            renew_deadline=RENEW_DEADLINE,
            retry_period=RETRY_PERIOD,
        )
        hub.leads = lambda: self.lease.held
        self.feed = Fleet()
        self.keeper = JobKeeper(hub, self.feed, options.strategy, options.start_timeout)
        self.last_beat = time.monotonic()
        self._is_stopping = False

    @property
    def obstacle(self) -> str:
        """Why it is not ready. No member's trouble is among the causes."""
        if self._is_stopping:
            return "stopping"
        if not self.lease.has_contended.is_set():
            return "starting"
        if self.lease.held and (self.feed.down_since or not self.feed.is_listed):
            return "the watch of memberclusters is down or still listing"
        return ""

    async def run(self, signals: asyncio.Queue[None]) -> None:
        """A stop waits for no write: the next leader must cope with a crash at any step anyway."""
        try:
            await first_of(self._campaign(), self._beat(), keep_trimmed(), signals.get())
            log.info("stopping")
        finally:
            self._is_stopping = True
            await first_of(self.lease.release(settled=False), signals.get())

    async def _campaign(self) -> None:
        await check_hub(self.client)
        identity = await identify_hub(self.client)
        await self.lease.acquire()
        await first_of(self.lease.keep(), self._lead(identity))

    async def _lead(self, identity: str) -> None:
        client, options = self.client, self._options
        kubeconfigs = Kubeconfigs(client, options.namespace, are_trusted=options.trusts_kubeconfigs)
        relay = JobRelay(asyncio.get_running_loop(), self.keeper.observe)
        await first_of(
            self.keeper.run(),
            self.feed.run(client, Hub(identity, kubeconfigs, client.leads)),
            Reporter(client, self.feed).run(),
            host("watch the hub's Jobs", lambda _: relay, self._credentials, client.leads),
        )

    async def _beat(self) -> NoReturn:
        while True:
            self.last_beat = time.monotonic()
            await asyncio.sleep(_BEAT_SECONDS)


Monitor = Callable[[Federation], AbstractAsyncContextManager[object]]


async def serve(credentials: Credentials, options: Options, monitor: Monitor | None) -> None:
    """Returns after SIGTERM or SIGINT."""
    signals = stop_signals()
    async with ApiClient(credentials) as hub:
        federation = Federation(hub, credentials, options)
        async with monitor(federation) if monitor else nullcontext():
            await federation.run(signals)
