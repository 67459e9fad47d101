"""The pacing and logging of something that is retried until it works."""

import logging
import math
import random
import time

from scheduler.adapters.kube.errors import ApiError, OutcomeUnknown, Refused, TooLarge
from scheduler.model.errors import BerthError

log = logging.getLogger(__name__)

FIRST_DELAY_SECONDS = 0.1
MAX_DELAY_SECONDS = 5.0
CALM_SECONDS = 30.0
"""After this long without a failure, the delay starts small again."""
PATIENCE_SECONDS = 30.0
"""How long a server that is busy or failing is waited for at the start."""


class Outage:
    def __init__(
        self, activity: str, max_delay: float | None = None, *, is_logged: bool = True
    ) -> None:
        self._is_logged = is_logged
        self._activity, self._max_delay = activity, max_delay
        self._began_at: float | None = None
        self._cause: object = None
        self._delay = FIRST_DELAY_SECONDS
        self._ended_at = math.inf

    def raise_unless_passing(self, error: BerthError) -> None:
        """At the start, only a server that answers that it is in trouble is worth waiting for."""
        code = error.code if isinstance(error, Refused | OutcomeUnknown) else None
        waited = 0.0 if self._began_at is None else time.monotonic() - self._began_at
        if isinstance(error, OutcomeUnknown) and not isinstance(error, TooLarge) and code is None:
            # One broken connection is chance; a second suggests that this is no API server.
            passing = self._cause != (OutcomeUnknown, None)
        else:
            passing = code is not None and (code in (408, 429) or code >= 500)
        if not passing or waited >= PATIENCE_SECONDS:
            raise error

    def report(self, error: BerthError) -> None:
        """Logs the first failure, and a later one only if it is a new refusal that needs a fix."""
        cause = (type(error), getattr(error, "code", None))
        needs_fix = isinstance(error, Refused) and error.code != 429
        if self._is_logged and (self._began_at is None or (needs_fix and cause != self._cause)):
            log.warning("cannot %s, and will keep trying: %s", self._activity, error)
        if self._began_at is None:
            self._began_at = time.monotonic()
        self._cause = cause

    def end(self) -> None:
        now = time.monotonic()
        if self._is_logged and self._began_at is not None:
            log.info("can %s again, after %.0f s", self._activity, now - self._began_at)
        self._began_at = self._cause = None
        self._ended_at = min(self._ended_at, now)

    def next_delay(self, error: BerthError) -> float:
        if time.monotonic() - self._ended_at > CALM_SECONDS:
            self._delay = FIRST_DELAY_SECONDS
        self._ended_at = math.inf
        delay = self._delay * random.uniform(1, 2)
        self._delay = min(self._delay * 2, self._max_delay or MAX_DELAY_SECONDS)
        return max(delay, error.retry_after if isinstance(error, ApiError) else 0.0)
