"""Leaves out the readings that cannot be used, and says why if none is left."""

from scheduler.adapters.usage.source import UsageError
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.usage import STALE_SECONDS, Reading


class Sieve:
    def __init__(self, source: str, now: float | None) -> None:
        """With no `now`, a reading's time is not judged."""
        self._source, self._now = source, now
        self._has_kept = self._has_invalid = self._has_stale = False

    def keeps(self, reading: Reading) -> bool:
        if not (0 <= reading.cpu <= MAX_AMOUNT and 0 <= reading.memory <= MAX_AMOUNT):
            self._has_invalid = True
            return False
        if self._now is not None and not reading.is_fresh(self._now):
            self._has_stale = True
            return False
        self._has_kept = True
        return True

    def raise_if_none(self, lack: str) -> None:
        """`lack` ends the message if there was no reading at all."""
        if self._has_kept:
            return
        if self._has_stale:
            problem = f"no reading from within {STALE_SECONDS:.0f} s; check it, and the clocks"
            raise UsageError("stale", f"{self._source} has {problem}")
        if self._has_invalid:
            raise UsageError("invalid", f"{self._source} gave only NaN, or no usable amounts")
        raise UsageError("empty", f"{self._source} has {lack}")
