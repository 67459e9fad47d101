"""The scheduler's face: `handle` events, `step` through the queue, `take_actions`."""

from collections import Counter

from scheduler.engine.core import WINDOW, Core
from scheduler.engine.cycle import Cycle
from scheduler.engine.pending import Pending
from scheduler.engine.preview import Preview, preview
from scheduler.engine.queue import Queue
from scheduler.engine.recorder import Recorder
from scheduler.framework.change import Change, Changed
from scheduler.framework.profile import Settings
from scheduler.framework.shards import Shards
from scheduler.model.pod import Pod


class Engine(Core):
    def __init__(
        self, settings: Settings, *, window: int = WINDOW, shards: Shards | None = None
    ) -> None:
        super().__init__(settings, window, shards)
        self._queue = Queue(settings, self._timers, self.metrics)
        recorder = Recorder(self.metrics, self.deciders, self._timers)
        self._desk = self._cycle = Cycle(
            settings, self._view, self._queue, self._outbox, self._timers, self._editing, recorder
        )

    def step(self, now: float, *, decide: bool = True) -> bool:
        self._timers.now = now
        self._timers.run_due()
        may_decide = decide and self._outbox.has_room and not self._unlisted
        has_worked = may_decide and (self._cycle.resume_one() or self._attempt_one())
        if decide:
            self._cycle.reporting.flush()
        return has_worked

    def _attempt_one(self) -> bool:
        pending = self._queue.pop()
        if pending is not None and self._queue.is_worth_trying(pending):
            self._cycle.attempt(pending)
        return pending is not None

    def queue_lengths(self) -> dict[str, int]:
        """Under kube-scheduler's names."""
        ready = self._queue.ready_count + len(self._cycle.consultations)
        parked = len(self._queue.parking)
        backing_off = max(0, len(self._cycle.pending) - ready - parked - self.binds_under_way)
        return {
            "active": ready,
            "backoff": backing_off,
            "unschedulable": parked,
            "gated": len(self._gated),
        }

    def refusals(self) -> Counter[tuple[str, str]]:
        """Parked pods, by plugin and profile."""
        return self._queue.parking.refusals()

    def preview(self, pod: Pod, now: float) -> Preview:
        """Changes nothing. The pod's `schedulerName` must be a profile's."""
        return preview(self.deciders[pod.scheduler_name], pod, now)

    def _place_pod(self, pod: Pod, pending: Pending | None) -> None:
        super()._place_pod(pod, pending)
        self._cycle.evictions.proceed(pod.key)

    def _remove_pod(self, key: str) -> None:
        self._cycle.evictions.forget(key)
        super()._remove_pod(key)

    def _notice(self, change: Change) -> None:
        if change.what is Changed.IMAGES:  # pulls are frequent, and matter to few pods
            self._queue.parking.notice(change, self._timers.now)
            self._cycle.nominations.wake(change.row)
            return
        if change.fed is self.settings.queue_order:
            self._queue.reorder()
            self._cycle.consultations.lanes.reorder()
        self._cycle.preparing.notice(change)
        self._cycle.consultations.notice()
        if change.what is not Changed.POD_CAME:
            self._cycle.deferrals.wake_all()
        # Whatever happens on a nominated node may complete the nomination, or void it.
        if change.what is not Changed.START_ENDED:  # a nominee that waits for one is parked so
            self._cycle.nominations.wake(change.row)
        self._queue.parking.notice(change, self._timers.now)
