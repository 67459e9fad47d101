"""Where a pending pod waits: ready, cooling, backing off or parked."""

from collections.abc import Collection
from typing import cast

from scheduler.engine.parking import Parking
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.decider import Held, NoRoom
from scheduler.framework.metrics import Metrics
from scheduler.framework.profile import Settings
from scheduler.framework.queue_order import Ordering, QueueOrder, Unit
from scheduler.framework.queues.contracts import TenantOrder
from scheduler.framework.queues.order import FairOrder
from scheduler.framework.queues.ranks import Ranks
from scheduler.model.kinds import NAMESPACE
from scheduler.state.cluster import Cluster


class Queue:
    """A woken pod cools until its backoff ends: it yields to ready pods of its priority or above.

    After an error the backoff is strict, since trying again costs the API server a write.
    """

    def __init__(
        self, settings: Settings, timers: Timers, metrics: Metrics, cluster: Cluster
    ) -> None:
        self._cluster, self._ranks = cluster, Ranks(cluster)
        self._enqueued = metrics.enqueued
        self._settings, self._timers = settings, timers
        self._ready: Ordering = QueueOrder(settings.queue_order)
        self._cooling = QueueOrder(settings.queue_order)
        self._ahead = QueueOrder(settings.queue_order)  # of all that have no higher priority
        self._fair: FairOrder | None = None  # the same as `_ready`, while tenants share the cluster
        self.is_fair = False
        self._has_new_room, self._swapped_at = False, 0
        self.side_orders: Collection[Ordering] = ()  # from `new_order`; they too hear of attempts
        self.parking = Parking(self._release, self._follow, self.new_order)
        self.choose_order()

    def new_order(self) -> Ordering:
        if self._is_shared():
            return FairOrder(self._settings.queue_order, self._cluster, self._ranks)
        return QueueOrder(self._settings.queue_order)

    def choose_order(self) -> None:
        """It changes with the first Queue and the last."""
        if self._is_shared() == self.is_fair:
            return
        old, self._ready = self._ready, self.new_order()
        self._fair = self._ready if isinstance(self._ready, FairOrder) else None
        self.is_fair = self._fair is not None
        for unit in old.units():
            self._ready.push(unit)

    def _is_shared(self) -> bool:
        return isinstance(self._settings.queue_order, TenantOrder) or self._cluster.shares.is_active

    def notice(self, change: Change) -> None:
        if self._fair is None:
            return
        self._has_new_room |= change.what in (Changed.POD_LEFT, Changed.NODE)
        if change.pod is not None:
            self._fair.use_changed(change.pod)
        elif change.kind is NAMESPACE:
            self._fair.namespace_changed(change.old, change.new)

    def _warm_all(self) -> None:
        """Freed room goes by the tenants' order, not to whoever was refused longest ago."""
        self._has_new_room = False
        for unit in list(self._cooling.units()):
            self._timers.cancel(self._warm, cast(Pending, unit))
            self._warm(cast(Pending, unit))

    def tried(self, pending: Pending, *, is_placed: bool) -> None:
        if self._fair is not None:
            for order in (self._fair, *self.side_orders):
                order.tried(pending.pod, is_placed=is_placed)

    @property
    def has_next(self) -> bool:
        return bool(self._ready or self._ahead or self._cooling)

    @property
    def ready_count(self) -> int:
        return len(self._ready) + len(self._ahead)

    def pop(self) -> Pending | None:
        if self._swapped_at != self._ranks.touches:
            self._swapped_at = self._ranks.touches
            self.parking.swap_scouts(self._take_back)
        if self._has_new_room:
            self._warm_all()
        unit, cooling = self._ready.first(), self._cooling.first()
        if self._ahead and (ahead := self._ahead.first()):
            rivals = (each.pod.priority for each in (unit, cooling) if each is not None)
            if ahead.pod.priority >= max(rivals, default=ahead.pod.priority):
                self._ahead.discard(ahead)
                return cast(Pending, ahead)
        if cooling is not None and (unit is None or self._outranks(cooling, unit)):
            self._cooling.discard(cooling)
            self._timers.cancel(self._warm, cast(Pending, cooling))
            return cast(Pending, cooling)
        if unit is not None:
            self._ready.discard(unit)
        return cast(Pending | None, unit)

    def _outranks(self, cooling: Unit, ready: Unit) -> bool:
        """Priority counts for nothing between two queues."""
        if cooling.pod.priority <= ready.pod.priority:
            return False
        first, second = map(self._cluster.shares.queue_of, (cooling.pod, ready.pod))
        return first is second or first is None or second is None

    def is_worth_trying(self, pending: Pending) -> bool:
        """Asked of each popped pod. If not, it is parked again as it was."""
        if pending.attempts:
            if self.parking.recall(pending):
                return False
            self._timers.cancel(self.activate, pending)
        return True

    def add(self, pending: Pending) -> None:
        self._enqueued["UnscheduledPodAdd", "active"] += 1
        self._ready.push(pending)

    def activate(self, pending: Pending) -> None:
        """Makes the pod ready, whatever it was waiting for."""
        self.take_out(pending)
        pending.awaits_version = False
        if pending.waits_out_backoff and pending.backoff_until > self._timers.now:
            self._timers.set(pending.backoff_until, self.activate, pending)
            return
        self._enqueued["ForceActivate", "active"] += 1
        self._ready.push(pending)

    def wake(self, pending: Pending) -> None:
        """Makes the pod ready if it is parked."""
        if self.parking.leave(pending):
            self.activate(pending)

    def rouse(self, pending: Pending, *, is_ahead: bool) -> None:
        """As a change to the cluster would, whatever it was waiting for."""
        self.take_out(pending)
        if is_ahead:
            self._ahead.push(pending)
        else:
            self._release(pending)

    def withdraw(self, pending: Pending) -> bool:
        """For a pod whose attempt was suspended. Says whether it was made ready meanwhile."""
        count = len(self._ready)
        self._ready.discard(pending)
        self._timers.cancel(self.activate, pending)
        return len(self._ready) < count

    def park(
        self,
        pending: Pending,
        decision: Held | NoRoom,
        standing: Standing,
        seconds: float | None = None,
    ) -> None:
        self._enqueued["ScheduleAttemptFailure", "unschedulable"] += 1
        pending.errors = 0
        pending.rejections += 1
        pending.backoff_until = self._timers.now + self.backoff(pending.rejections)
        # A scout that is in line for an extender could not be swapped.
        may_mix = self.is_fair and not self._settings.extenders
        self.parking.park(pending, decision, standing, may_mix=may_mix)
        seconds = seconds or self._settings.sweep_seconds
        self._timers.set(self._timers.now + seconds, self.activate, pending)

    def back_off(self, pending: Pending) -> None:
        pending.errors += 1
        pending.backoff_until = self._timers.now + self.backoff(pending.errors)
        self.retry_after(pending, self.backoff(pending.errors))

    def retry_after(self, pending: Pending, seconds: float) -> None:
        self.take_out(pending)
        self._enqueued["ScheduleAttemptFailure", "backoff"] += 1
        self._timers.set(self._timers.now + seconds, self.activate, pending)

    def remove(self, pending: Pending) -> None:
        if pending.attempts or pending.pod.gang:
            self.take_out(pending)
            self.parking.moved_on(pending)
        else:
            self._ready.discard(pending)

    def reorder(self) -> None:
        self._ready.reorder()
        self._cooling.reorder()
        self._ahead.reorder()

    def backoff(self, failures: int) -> float:
        doubled = self._settings.initial_backoff * 2.0 ** min(failures - 1, 64)
        return min(doubled, self._settings.max_backoff)

    def _release(self, pending: Pending) -> None:
        if pending.backoff_until <= self._timers.now:
            self._enqueued["ClusterChange", "active"] += 1
            self._ready.push(pending)
        else:
            self._enqueued["ClusterChange", "backoff"] += 1
            if not pending.waits_out_backoff:
                self._cooling.push(pending)
            self._timers.set(pending.backoff_until, self._warm, pending)

    def _follow(self, pending: Pending) -> None:
        """The scout before it got through."""
        self._release(pending)
        self._has_new_room |= self._fair is not None

    def _warm(self, pending: Pending) -> None:
        self._enqueued["BackoffComplete", "active"] += 1
        self._cooling.discard(pending)
        self._ready.push(pending)

    def _take_back(self, pending: Pending) -> None:
        self._ready.discard(pending)
        self._cooling.discard(pending)
        self._timers.cancel(self._warm, pending)

    def take_out(self, pending: Pending) -> None:
        self._take_back(pending)
        if self._ahead:
            self._ahead.discard(pending)
        self.parking.leave(pending)
        self._timers.cancel(self.activate, pending)
