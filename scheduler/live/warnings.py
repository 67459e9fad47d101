"""Warnings that a thousand pods can cause at once."""

import logging
import math
import time
from collections import Counter
from collections.abc import Hashable

from scheduler.adapters.kube.errors import one_line

log = logging.getLogger(__name__)

_QUIET_SECONDS = 60.0


class Warnings:
    """Logs each topic at most once a minute. Topics must be few."""

    def __init__(self) -> None:
        self._logged_at: dict[Hashable, float] = {}
        self._skipped: Counter[Hashable] = Counter()

    def warn(self, topic: Hashable, text: str, crash: Exception | None = None) -> None:
        """`crash` is logged with its traceback."""
        now = time.monotonic()
        if now - self._logged_at.get(topic, -math.inf) < _QUIET_SECONDS:
            self._skipped[topic] += 1
            return
        self._logged_at[topic] = now
        skipped = self._skipped.pop(topic, 0)
        more = f" (and {skipped} more like it)" if skipped else ""
        log.warning("%s%s", one_line(text), more, exc_info=crash)
