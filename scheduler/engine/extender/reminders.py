"""Pods that wait because of Berth's answer.

kube-scheduler tries such a pod again after an event in the cluster. But a plugin's outside data
changes without one, and Berth may see an event only after kube-scheduler has acted on it. So Berth
looks again by itself, and touches a pod that it would now let in, which is an event.
"""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scheduler.engine.actions import Fence
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.attempt import Attempt
from scheduler.state.arrays import Ints, Mask, as_bits

FIRST_LOOK_SECONDS, LAST_LOOK_SECONDS = 1.0, 30.0
_SWEEP_SECONDS = 300.0  # kube-scheduler tries every pod again after this long


@dataclass(slots=True)
class _Refusal:
    """Sets of rows are kept as bits."""

    at: float
    refused: int = 0  # by /filter
    hopeless: int = 0  # dropped by /preempt, since no eviction would help
    has_dropped: bool = False
    is_owed_a_touch: bool = False
    pause: float = FIRST_LOOK_SECONDS
    touch: Fence | None = None

    def fits_now(self, attempt: Attempt) -> bool:
        return bool(self.refused and self.refused & as_bits(attempt.filtering.feasible()))

    def may_preempt_now(self, attempt: Attempt) -> bool:
        return bool(self.hopeless and self.hopeless & as_bits(attempt.diagnosis.resolvable))


class Reminders:
    def __init__(self, pending: Mapping[str, Pending], outbox: Outbox, timers: Timers) -> None:
        self._pending, self._outbox, self._timers = pending, outbox, timers
        self._refusals: dict[str, _Refusal] = {}
        self._due: OrderedDict[str, None] = OrderedDict()

    def refused(self, key: str, rows: Ints) -> None:
        """/filter passed none of these rows."""
        self.forget(key)
        self._note(key).refused = as_bits(_mask_of(rows))

    def dropped(self, key: str, rows: Ints, resolvable: Mask) -> None:
        """/preempt accepted none of these rows."""
        refusal = self._note(key)
        refusal.has_dropped = True
        refusal.hopeless = as_bits(_mask_of(rows)) & ~as_bits(resolvable)

    def put_off(self, key: str) -> None:
        """/preempt gave no answer. What /filter said is not held against the next attempt."""
        refusal = self._note(key)
        refusal.refused, refusal.is_owed_a_touch = 0, True

    def is_outdated(self, attempt: Attempt) -> bool:
        """Whether the pod now fits on a node that /filter refused."""
        refusal = self._refusals.get(attempt.pod.key)
        return refusal is not None and refusal.fits_now(attempt)

    def forget(self, key: str) -> None:
        if self._refusals.pop(key, None):
            self._due.pop(key, None)
            self._timers.cancel(self._make_due, key)

    def touched(self, fence: Fence) -> None:
        refusal = self._refusals.get(fence.pod.key)
        if refusal is not None and refusal.touch is fence:
            self.forget(fence.pod.key)

    def data_changed(self, plugin: object) -> None:
        for key, refusal in self._refusals.items():
            pending = self._pending.get(key)
            if pending and any(each is plugin for each in pending.decider.profile.filters):
                refusal.is_owed_a_touch |= refusal.has_dropped
                self._due[key] = None

    def look_at_one(self) -> bool:
        if not self._due or not self._outbox.has_routine_room:
            return False
        key, _ = self._due.popitem(last=False)
        refusal, pending = self._refusals[key], self._pending.get(key)
        if pending is not None:
            refusal.pause = min(2 * refusal.pause, LAST_LOOK_SECONDS)
            if pending.writing is None and (
                refusal.is_owed_a_touch or self._is_lifted(pending, refusal)
            ):
                refusal.touch = Fence(pending.pod)
                self._outbox.send(refusal.touch, pending, urgent=False)
        if pending is None and self._timers.now - refusal.at > _SWEEP_SECONDS:
            self.forget(key)  # until then, the watch may only be behind
        else:
            self._timers.set(self._timers.now + refusal.pause, self._make_due, key)
        return True

    def _note(self, key: str) -> _Refusal:
        refusal = self._refusals.setdefault(key, _Refusal(self._timers.now))
        refusal.pause, refusal.touch = FIRST_LOOK_SECONDS, None
        self._timers.set(self._timers.now + refusal.pause, self._make_due, key)
        return refusal

    def _is_lifted(self, pending: Pending, refusal: _Refusal) -> bool:
        try:
            with pending.decider.attempting(pending.pod, self._timers.now) as attempt:
                return isinstance(attempt, Attempt) and (
                    refusal.fits_now(attempt) or refusal.may_preempt_now(attempt)
                )
        except Exception:  # the pod's next attempt reports it
            return False

    def _make_due(self, key: str) -> None:
        self._due[key] = None


def _mask_of(rows: Ints) -> Mask:
    mask: Mask = np.bincount(rows[rows >= 0]) > 0
    return mask
