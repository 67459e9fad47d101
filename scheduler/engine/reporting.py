"""Telling a pod why it is not placed: its condition, its nomination and an event."""

from collections import OrderedDict

from scheduler.engine.actions import Announce, Report
from scheduler.engine.events import Answer, Done, Unsure, is_conflict
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queues.askers import Askers
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.model.pod_wire import Condition

_RETRY_SECONDS = 10.0
# Events expire after an hour, so an unchanged message is announced again before then.
_REANNOUNCE_SECONDS = 1800.0
_MAX_MESSAGE = 4096


class Reporting:
    """Reports wait here, not on the wire, so a later verdict replaces one that is not yet sent."""

    def __init__(self, view: View, outbox: Outbox, timers: Timers) -> None:
        self._view, self._outbox, self._timers = view, outbox, timers
        self._owed: dict[Pending, tuple[str, str]] = {}
        self.askers = Askers(view.cluster, timers, self.owe)
        self._due: OrderedDict[Pending, None] = OrderedDict()

    def owe(self, pending: Pending, reason: str, message: str) -> None:
        if self._view.cluster.shares.is_active:
            reason, message = self.askers.vet(pending, reason, message)
        self._owed[pending] = reason, message[:_MAX_MESSAGE]
        self._due[pending] = None

    def forget(self, pending: Pending) -> None:
        """It has a node, or is gone."""
        self.askers.forget(pending)
        self._settle(pending)

    def _settle(self, pending: Pending) -> None:
        if self._owed.pop(pending, None):
            self._due.pop(pending, None)
            self._timers.cancel(self.retry, pending)

    def retry(self, pending: Pending) -> None:
        if pending in self._owed:
            self._due[pending] = None

    def flush(self) -> None:
        while self._due and self._outbox.has_routine_room:
            pending, _ = self._due.popitem(last=False)
            if pending.writing is None:  # else its answer makes it due again
                self.send(pending, urgent=False)

    def send(self, pending: Pending, *, urgent: bool, anyway: bool = False) -> bool:
        """Writes what is owed. False means that the pod already says it."""
        self._due.pop(pending, None)
        if pending not in self._owed:
            return False
        reason, message = self._owed[pending]
        pod, nominated = pending.pod, self._view.held_node(pending.pod.key)
        shown = pod.unscheduled
        if (
            anyway
            or shown is None
            or (shown.reason, shown.message, pod.nominated_node) != (reason, message, nominated)
            or shown.observed_generation not in (0, pod.generation)
        ):
            self._outbox.send(Report(pod, reason, message, nominated), pending, urgent=urgent)
            return True
        if pod.version != pending.doubted_version:  # else its next version must be checked too
            self._settle(pending)
        self._reannounce(pending, message)
        return False

    def answered(self, pending: Pending, report: Report, answer: Answer) -> None:
        if isinstance(answer, Unsure):
            pending.doubted_version = report.pod.version
        if isinstance(answer, Done):
            condition = Condition(
                "PodScheduled", "False", report.reason, report.message, report.pod.generation
            )
            pending.wrote(report.pod, answer.version, condition, report.nominated_node)
            self._announce(pending, report.message)
            nomination_stands = self._view.held_node(report.pod.key) == report.nominated_node
            is_still_true = self._owed.get(pending) == (report.reason, report.message)
            # If the watch has shown a later version, someone may have undone the write.
            if nomination_stands and is_still_true and pending.pod.version == answer.version:
                self._settle(pending)
            self.retry(pending)
        elif pending.pod.version != report.pod.version:
            self.retry(pending)
        elif pending in self._owed:
            # After a conflict the pod's next version is on its way, and makes it due sooner.
            self._timers.set(self._timers.now + _RETRY_SECONDS, self.retry, pending)
            if not is_conflict(answer):
                self._reannounce(pending, report.message)  # the event may be all that a user gets

    def _reannounce(self, pending: Pending, message: str) -> None:
        if self._timers.now - pending.announced_at > _REANNOUNCE_SECONDS:
            self._announce(pending, message)

    def _announce(self, pending: Pending, message: str) -> None:
        pending.announced_at = self._timers.now
        self._outbox.announce(Announce(pending.pod, "FailedScheduling", message))
