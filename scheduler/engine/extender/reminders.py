"""Pods that Berth refused on every node that was offered.

kube-scheduler tries such a pod again after an event in the cluster. But a plugin's outside data
changes without one, and Berth may see an event only after kube-scheduler has acted on it. So Berth
looks again by itself, and touches a pod that now fits, which is an event.
"""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scheduler.engine.actions import Fence
from scheduler.engine.extender.offer import UNSEEN
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.attempt import Attempt
from scheduler.state.arrays import Ints, Mask

FIRST_LOOK_SECONDS, LAST_LOOK_SECONDS = 1.0, 30.0


@dataclass(slots=True)
class _Refusal:
    offered_bits: NDArray[np.uint8]
    pause: float = FIRST_LOOK_SECONDS
    # Its preemption was put off, so it is touched whether or not it fits.
    is_put_off: bool = False
    # The nominated node for whose sake that has been done once.
    waited_for: int | None = None

    def offered(self, capacity: int) -> Mask:
        return np.unpackbits(self.offered_bits, count=capacity).astype(np.bool_)

    def is_lifted(self, attempt: Attempt) -> bool:
        feasible = attempt.filtering.feasible()
        return bool((feasible & self.offered(len(feasible))).any())


class Reminders:
    def __init__(self, pending: Mapping[str, Pending], outbox: Outbox, timers: Timers) -> None:
        self._pending, self._outbox, self._timers = pending, outbox, timers
        self._refusals: dict[str, _Refusal] = {}
        self._due: OrderedDict[str, None] = OrderedDict()

    def refused(self, key: str, rows: Ints) -> None:
        offered = np.zeros(rows.max(initial=0) + 1, np.bool_)
        offered[rows[rows != UNSEEN]] = True
        earlier = self._refusals.get(key)
        waited_for = earlier.waited_for if earlier else None
        self._refusals[key] = _Refusal(np.packbits(offered), waited_for=waited_for)
        self._look_later(key, FIRST_LOOK_SECONDS)

    def forget(self, key: str) -> None:
        if self._refusals.pop(key, None):
            self._due.pop(key, None)
            self._timers.cancel(self._make_due, key)

    def puts_off_preemption(self, attempt: Attempt) -> bool:
        """Whether Berth's own refusal, which caused it, may have come of a view that lagged."""
        key, nominated = attempt.pod.key, attempt.nominated_row
        refusal = self._refusals.get(key)
        if refusal is None or refusal.is_put_off:
            return False
        # kube-scheduler's filters passed the nominated node, so it has seen the victims leave.
        offered = refusal.offered(attempt.cluster.nodes.capacity)
        may_lag = nominated not in (None, refusal.waited_for) and offered[nominated]
        if not may_lag and not refusal.is_lifted(attempt):
            return False
        refusal.is_put_off, refusal.waited_for = True, nominated
        self._look_later(key, FIRST_LOOK_SECONDS)
        return True

    def look_at_all(self) -> None:
        self._due.update(dict.fromkeys(self._refusals))

    def look_at_one(self) -> bool:
        if not self._due or not self._outbox.has_routine_room:
            return False
        key, _ = self._due.popitem(last=False)
        refusal, pending = self._refusals[key], self._pending.get(key)
        if pending is None:
            self.forget(key)
            return True
        if pending.writing is None and (refusal.is_put_off or self._fits(pending, refusal)):
            self._outbox.send(Fence(pending.pod), pending, urgent=False)
            # It stays on record, but with no node, so that it is touched only once.
            refusal.offered_bits, refusal.is_put_off = np.zeros(1, np.uint8), False
        refusal.pause = min(2 * refusal.pause, LAST_LOOK_SECONDS)
        self._look_later(key, refusal.pause)
        return True

    def _fits(self, pending: Pending, refusal: _Refusal) -> bool:
        try:
            with pending.decider.attempting(pending.pod, self._timers.now) as attempt:
                return isinstance(attempt, Attempt) and refusal.is_lifted(attempt)
        except Exception:  # the pod's next attempt reports it
            return False

    def _look_later(self, key: str, seconds: float) -> None:
        self._timers.set(self._timers.now + seconds, self._make_due, key)

    def _make_due(self, key: str) -> None:
        self._due[key] = None
