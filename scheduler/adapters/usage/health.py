"""How the reading of use goes, for the metrics and the log."""

import logging
from collections import Counter

from scheduler.adapters.usage.source import CAUSES, UsageError

log = logging.getLogger(__name__)


class UsageHealth:
    """A `reader` is a metric's label, such as nodes. Each may be on a thread of its own."""

    def __init__(self) -> None:
        self.failures: Counter[tuple[str, str]] = Counter()  # by reader and cause
        self.is_up: dict[str, bool] = {}

    def expect(self, reader: str) -> None:
        """Its counters start at zero, or Prometheus would miss the first rise."""
        self.failures.update({(reader, cause): 0 for cause in CAUSES})

    def failed(self, reader: str, error: UsageError, consequence: str) -> None:
        """Only the first failure in a row is logged."""
        self.failures[reader, error.cause] += 1
        if self.is_up.get(reader, True):
            log.warning("cannot read use for %s, so %s: %s", reader, consequence, error)
        self.is_up[reader] = False

    def succeeded(self, reader: str) -> None:
        if not self.is_up.get(reader, True):
            log.info("can read use for %s again", reader)
        self.is_up[reader] = True
