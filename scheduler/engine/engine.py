"""The scheduler's face: `handle` events, `step` through the queue, `take_actions`."""

from collections import Counter
from typing import Any

import msgspec

from scheduler.engine.actions import Action
from scheduler.engine.core import WINDOW, Core
from scheduler.engine.cycle import Cycle
from scheduler.engine.events import Answer
from scheduler.engine.gangs.desk import GangDesk
from scheduler.engine.pending import Pending
from scheduler.engine.preview import Preview, preview
from scheduler.engine.queue import Queue
from scheduler.engine.queues.desk import QueueDesk
from scheduler.engine.recorder import Recorder
from scheduler.framework.change import Change, Changed
from scheduler.framework.profile import Settings
from scheduler.framework.shards import Shards
from scheduler.model.gangs.group_status import NO_STATUS
from scheduler.model.gangs.pod_group import PodGroup
from scheduler.model.kind import Kind, Object
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.pod import Pod


class Engine(Core):
    def __init__(
        self, settings: Settings, *, window: int = WINDOW, shards: Shards | None = None
    ) -> None:
        super().__init__(settings, window, shards)
        self._queue = Queue(settings, self._timers, self.metrics, self.cluster)
        recorder = Recorder(self.metrics, self.deciders, self._timers)
        self._desk = self._cycle = Cycle(
            settings, self._view, self._queue, self._outbox, self._timers, self._editing, recorder
        )
        self._queues = QueueDesk(self._cycle, self._view, self._queue, self._outbox, self._timers)
        self._gangs = GangDesk(
            self.deciders, self._cycle, self._view, self._queue, self._outbox, self._timers
        )
        self._reserver, self._statuses = self._gangs.reserver, self._gangs.statuses
        self.gang_figures = self._gangs.figures

    def step(self, now: float, *, decide: bool = True) -> bool:
        self._timers.now = now
        self._timers.run_due()
        may_decide = decide and self._outbox.has_room and not self._unlisted
        has_worked = may_decide and (self._resume_one() or self._attempt_one())
        if decide:
            self._cycle.reporting.flush()
        if may_decide:
            self._statuses.flush()
        return has_worked

    def take_actions(self) -> list[Action]:
        actions = super().take_actions()
        if self.cluster.gangs.by_key:
            self.gang_figures.sent(actions)
        return actions

    def _resume_one(self) -> bool:
        return self._cycle.resume_one() or self._gangs.resume_one() or self._reserver.resume_one()

    def _attempt_one(self) -> bool:
        pending = self._queue.pop()
        if pending is None:
            return False
        is_due = self._queue.is_worth_trying(pending)
        if is_due and not (pending.pod.gang and self._gangs.takes(pending)):
            self._cycle.attempt(pending)
        return True

    def queue_lengths(self) -> dict[str, int]:
        """Under kube-scheduler's names."""
        ready = self._queue.ready_count + len(self._cycle.consultations)
        parked = len(self._queue.parking) + self._gangs.benched_count
        backing_off = max(0, len(self._cycle.pending) - ready - parked - self.binds_under_way)
        return {
            "active": ready,
            "backoff": backing_off,
            "unschedulable": parked,
            "gated": len(self._gated),
        }

    def unplaced_pods(self) -> list[Pod]:
        """Without those that are gated, or being bound."""
        placed = self.cluster.pods.by_key
        return [each.pod for key, each in self._cycle.pending.items() if key not in placed]

    def refusals(self) -> Counter[tuple[str, str]]:
        """Parked pods, by plugin and profile."""
        return self._queue.parking.refusals()

    def preview(self, pod: Pod, now: float) -> Preview:
        """Changes nothing. The pod's `schedulerName` must be a profile's."""
        return preview(self.deciders[pod.scheduler_name], pod, now)

    def _answered(self, answer: Answer) -> None:
        super()._answered(answer)
        self._statuses.answered(answer)

    def _apply(self, kind: Kind[Any], seen: Object) -> None:
        if isinstance(seen, PodGroup):
            self._statuses.seen(kind.group, seen.key, seen)
            seen = msgspec.structs.replace(seen, status=NO_STATUS)  # so that it wakes no gang
        super()._apply(kind, seen)

    def _remove(self, kind: Kind[Any], key: str) -> None:
        if kind.group in POD_GROUPS:
            self._statuses.seen(kind.group, key, None)
        super()._remove(kind, key)

    def _note_member(self, key: str, pod: Pod | None) -> None:
        self._gangs.note_member(key, pod)

    def _place_pod(self, pod: Pod, pending: Pending | None) -> None:
        self._reserver.withdraw(pod.key)
        super()._place_pod(pod, pending)
        self._cycle.evictions.proceed(pod.key)

    def _remove_pod(self, key: str) -> None:
        self._reserver.withdraw(key)
        if pending := self._cycle.pending.get(key):
            self._gangs.forget(pending)
        self._cycle.evictions.forget(key)
        super()._remove_pod(key)

    def _notice(self, change: Change) -> None:
        self._queues.notice(change)
        self._gangs.notice(change)
        self._reserver.notice(change)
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
