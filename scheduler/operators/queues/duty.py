"""On the engine's loop: runs the operator while there is a Queue, and hands it the reports."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from scheduler.adapters.kube.credentials import Credentials
from scheduler.analysis.queues.report import QueueReport
from scheduler.live.driver import Driver
from scheduler.live.lifetime import first_of
from scheduler.live.queue_reports import QueueReports
from scheduler.model.kinds import QUEUE
from scheduler.operators.hosting import host, let_backlog_pass
from scheduler.operators.queues.keeper import ACTIVITY, StatusKeeper

_POLL_SECONDS = 0.25


async def keep_queue_statuses(credentials: Credentials, driver: Driver) -> NoReturn:
    while True:
        if _has_queues(driver):
            await let_backlog_pass(driver)
            relay = _Relay(driver)
            make = partial(StatusKeeper, relay.latest)
            await first_of(relay.run(), host(ACTIVITY, make, credentials, driver.client.leads))
        await asyncio.sleep(_POLL_SECONDS)


def _has_queues(driver: Driver) -> bool:
    """While they cannot be read, the engine's own watch logs why."""
    return driver.engine.cluster.shares.is_active and QUEUE not in driver.feed.faulty


class _Relay:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._source = driver, QueueReports(driver)
        self._reports: Sequence[QueueReport] = ()

    def latest(self) -> Sequence[QueueReport]:
        """For the operator's thread. Reports share nothing that the engine changes."""
        return self._reports

    async def run(self) -> None:
        while _has_queues(self._driver):
            self._reports = self._source.current()
            await asyncio.sleep(_POLL_SECONDS)
