"""The node on which room is made for a preemptor: held at once, then stored on the pod."""

from collections.abc import Collection, Mapping

from scheduler.engine.actions import Report
from scheduler.engine.events import Answer, is_conflict
from scheduler.engine.evictions import Evictions
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.reporting import Reporting
from scheduler.engine.view import View
from scheduler.framework.post_filter import Plan
from scheduler.framework.queues.rights import outranked_nominees
from scheduler.framework.queues.toll import Reclaim


class Nominations:
    def __init__(
        self,
        pending: Mapping[str, Pending],
        view: View,
        queue: Queue,
        reporting: Reporting,
        evictions: Evictions,
    ) -> None:
        self._pending, self._view, self._queue = pending, view, queue
        self._reporting, self._evictions = reporting, evictions

    def make(self, pending: Pending, plan: Plan) -> None:
        self._evictions.plan(pending, plan)
        self.hold(pending, plan.node, plan.claim if isinstance(plan, Reclaim) else "")

    def keys(self) -> Collection[str]:
        return self._view.cluster.holds.by_key.keys()

    def hold(self, pending: Pending, node: str, claim: str) -> None:
        """`claim` is the queue whose guarantee it takes back, or empty."""
        self._view.hold(pending.pod, node)
        if claim:
            self._view.note_reclaimer(pending.pod.key, claim)
        cluster, own = self._view.cluster, pending.pod.gang
        outranked = set(outranked_nominees(pending.pod, cluster))
        for other in list(cluster.holds.on(cluster.nodes.row_of[node])):
            if own and other.gang and own.gang == other.gang.gang:
                continue
            displaced = self._pending.get(other.key)  # unless it is another scheduler's
            is_lower = other.priority < pending.pod.priority or other.key in outranked
            if displaced and is_lower:  # its room is no longer certain
                self.drop(displaced)
                self._queue.activate(displaced)

    def store(self, pending: Pending) -> None:
        if not self._evictions.awaits_nomination(pending) or pending.writing is not None:
            return
        if not self._queue.parking.is_asleep(pending):  # its next attempt comes back here
            self._queue.activate(pending)
            return
        # One that an earlier leader stored is written again, to prove that the pod still waits.
        is_inherited = not pending.was_written
        is_stored = pending.pod.nominated_node == self._view.held_node(pending.pod.key)
        if (is_stored and not is_inherited) or not self._reporting.send(
            pending, urgent=True, anyway=is_inherited
        ):
            self._evictions.nomination_stored(pending)

    def report_failed(self, pending: Pending, report: Report, answer: Answer) -> None:
        """A plan whose nomination could not be stored is made afresh."""
        if not self._evictions.awaits_nomination(pending):
            return
        self.drop(pending)
        if pending.pod.version != report.pod.version:
            self._queue.activate(pending)
        else:
            self._queue.back_off(pending)
            pending.awaits_version = is_conflict(answer)

    def drop(self, pending: Pending) -> None:
        if pending.pod.key in self._view.cluster.holds.by_key:
            self._evictions.abandon(pending)
            self._view.hold(pending.pod, "")

    def wake(self, row: int) -> None:
        for nominee in self._view.cluster.holds.on(row):
            if pending := self._pending.get(nominee.key):
                self._queue.wake(pending)
