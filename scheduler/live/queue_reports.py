"""The queues' reports of a running scheduler, at a bounded cost to its loop."""

import math
import time
from collections.abc import Sequence

from scheduler.analysis.queues.report import QueueReport, report_queues
from scheduler.engine.engine import Engine
from scheduler.live.driver import Driver

_MIN_REST_SECONDS = 1.0
_REST_PER_SECOND_OF_WORK = 200


class QueueReports:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._reports: Sequence[QueueReport] = ()
        self._due = -math.inf

    def current(self) -> Sequence[QueueReport]:
        """The same object until the next round. There are none while the view is incomplete."""
        engine = self._driver.engine
        if self._driver.obstacle or not isinstance(engine, Engine):
            return ()
        if time.monotonic() >= self._due:
            started = time.thread_time()
            self._reports = report_queues(engine.cluster, engine.unplaced_pods())
            rest = (time.thread_time() - started) * _REST_PER_SECOND_OF_WORK
            self._due = time.monotonic() + max(rest, _MIN_REST_SECONDS)
        return self._reports
