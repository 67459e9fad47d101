"""What follows from a change to the queues, or to their use."""

import math

from scheduler.engine.actions import Announce
from scheduler.engine.cycle import Cycle
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change, Changed
from scheduler.model.kinds import DISRUPTION_BUDGET, NAMESPACE, QUEUE
from scheduler.model.queue import DEFAULT_QUEUE, QUEUE_LABEL
from scheduler.model.set_aside import SET_ASIDE
from scheduler.state.queues.shares import queue_named_by

RETRY_SECONDS = 1.0  # between two rounds of trying every pod, however many queues change
_PODS_TOLD = 10


class QueueDesk:
    def __init__(
        self, cycle: Cycle, view: View, queue: Queue, outbox: Outbox, timers: Timers
    ) -> None:
        self._cycle, self._view, self._queue = cycle, view, queue
        self._outbox, self._timers, self._cluster = outbox, timers, view.cluster
        self._askers = cycle.reporting.askers
        self._askers.retry = self._retry
        self._retried_at = -math.inf
        self._deleted: set[str] = set()

    def notice(self, change: Change) -> None:
        if change.kind is None and not self._queue.is_fair:
            return  # pods and nodes matter only while tenants share the cluster
        self._queue.notice(change)
        if change.pod is not None:
            self._askers.use_changed(change.pod)
        elif change.kind is DISRUPTION_BUDGET:
            self._cycle.evictions.debits.budget_changed(change)
        elif change.kind is SET_ASIDE:
            self._askers.use_changed(None)
        elif change.what is Changed.OBJECT and self._bears_on_lodging(change):
            if change.kind is QUEUE and change.old and not change.new:
                self._deleted.add(change.old.key)
            self._askers.start_over()
            self._queue.choose_order()
            self._cycle.consultations.lanes.regroup()
            self._recall_nominees()
            due = max(self._timers.now, self._retried_at + RETRY_SECONDS)
            self._timers.set(due, self._retry_all, None)

    def _bears_on_lodging(self, change: Change) -> bool:
        if change.kind is NAMESPACE and queue_named_by(change.old) != queue_named_by(change.new):
            return self._cluster.shares.is_active or bool(self._cluster.objects(QUEUE).fault)
        return change.kind is QUEUE

    def _recall_nominees(self) -> None:
        """At once, since their victims may be beyond their rights now."""
        for key in list(self._cycle.nominations.keys()):
            if pending := self._cycle.pending.get(key):
                self._cycle.evictions.abandon(pending)
                self._queue.wake(pending)

    def _retry_all(self, _: None) -> None:
        self._retried_at = self._timers.now
        for pending in list(self._cycle.pending.values()):
            if node := self._view.held_node(pending.pod.key):
                self._view.hold(pending.pod, node)
            self._queue.wake(pending)
        self._tell_of_deletions()

    def _retry(self, pending: Pending) -> None:
        if pending not in self._cycle.binding:
            self._queue.activate(pending)

    def _tell_of_deletions(self) -> None:
        deleted = self._deleted - self._cluster.objects(QUEUE).by_key.keys()
        self._deleted = set()
        if not deleted:
            return
        shares, told = self._cluster.shares, dict.fromkeys(deleted, 0)
        for pod in self._cluster.pods.by_key.values():
            name = pod.labels.get(QUEUE_LABEL) or shares.inherited(pod.namespace) or DEFAULT_QUEUE
            if told.get(name, _PODS_TOLD) < _PODS_TOLD and shares.manages(pod.scheduler_name):
                told[name] += 1
                note = f"Queue {name} was deleted while in use. Its running pods stay."
                self._outbox.announce(Announce(pod, "QueueDeleted", note))
