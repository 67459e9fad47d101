"""When to try a fence again.

A write whose outcome is unknown names a version. A fence changes that version, so that the write
can never land. Until one succeeds, whatever the write would take stays taken.
"""

from collections.abc import Callable
from typing import TypeVar

from scheduler.engine.timers import Timers

T = TypeVar("T")

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0


def fence_later(timers: Timers, last_wait: float, fence: Callable[[T], None], subject: T) -> float:
    """Gives the wait that it chose, for the next call. The first call passes 0."""
    wait = min(max(2 * last_wait, _FIRST_WAIT), _LONGEST_WAIT)
    timers.set(timers.now + wait, fence, subject)
    return wait
