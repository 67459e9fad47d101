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
    # The pod's nominated row and version when that was first done for that row's sake.
    doubted: tuple[int, str] | None = None
    touch: Fence | None = None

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
        doubted = earlier.doubted if earlier else None
        self._refusals[key] = _Refusal(np.packbits(offered), doubted=doubted)
        self._look_later(key, FIRST_LOOK_SECONDS)

    def forget(self, key: str) -> None:
        if self._refusals.pop(key, None):
            self._due.pop(key, None)
            self._timers.cancel(self._make_due, key)

    def puts_off_preemption(self, attempt: Attempt) -> bool:
        """Whether Berth's own refusal, which caused it, may have come of a view that lagged."""
        refusal = self._refusals.get(attempt.pod.key)
        if refusal is None or refusal.is_put_off:
            return False
        refusal.is_put_off = self._may_miss_departures(attempt, refusal) or refusal.is_lifted(
            attempt
        )
        if refusal.is_put_off:
            self._look_later(attempt.pod.key, FIRST_LOOK_SECONDS)
        return refusal.is_put_off

    def touched(self, fence: Fence) -> None:
        """The pod stays on record, but with no node, so that it is touched only once."""
        refusal = self._refusals.get(fence.pod.key)
        if refusal is not None and refusal.touch is fence:
            refusal.offered_bits, refusal.is_put_off = np.zeros(1, np.uint8), False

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
            refusal.touch = Fence(pending.pod)
            self._outbox.send(refusal.touch, pending, urgent=False)
        refusal.pause = min(2 * refusal.pause, LAST_LOOK_SECONDS)
        self._look_later(key, refusal.pause)
        return True

    def _may_miss_departures(self, attempt: Attempt, refusal: _Refusal) -> bool:
        """If kube-scheduler's filters pass the nominated node, it has seen the victims leave.

        Berth is sure to have seen as much once its watch has shown a later version of the pod.
        """
        pod, row = attempt.pod, attempt.nominated_row
        if row is None or not refusal.offered(attempt.cluster.nodes.capacity)[row]:
            return False
        if refusal.doubted is None or refusal.doubted[0] != row:
            refusal.doubted = row, pod.version
        pending = self._pending[pod.key]  # only those hold room
        is_watched = pending.pod.version == pod.version and not pending.superseded
        return pod.version == refusal.doubted[1] or not is_watched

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
