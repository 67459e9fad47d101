"""Counts attempts and binds the way kube-scheduler does."""

from collections.abc import Iterable, Sequence

from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.decider import Decision, Fits, NoRoom
from scheduler.framework.gangs.deciding import GangDecision, Preempts, Seated
from scheduler.framework.metrics import Metrics

SCHEDULED, UNSCHEDULABLE, ERROR = RESULTS = ("scheduled", "unschedulable", "error")

_MOST_ATTEMPTS = 15


class Recorder:
    def __init__(self, metrics: Metrics, profile_names: Iterable[str], timers: Timers) -> None:
        self._metrics, self._timers = metrics, timers
        # A series that starts at 1 hides that first increase from rate().
        for name in profile_names:
            for result in RESULTS:
                metrics.attempt_seconds[name, result]

    def attempted(self, pending: Pending, decision: Decision | None, seconds: float) -> None:
        """With no decision, the attempt raised. One that fits ends only with its bind."""
        self._count(pending, seconds)
        if isinstance(decision, NoRoom):
            self._metrics.preemption_attempts += pending.decider.profile.preempts
            if decision.plan is not None:
                self._metrics.victims[()].observe(len(decision.plan.victims))
            self._ended(pending, UNSCHEDULABLE)
        elif not isinstance(decision, Fits):
            waits = decision and (decision.hold.unschedulable or decision.hold.reason)
            self._ended(pending, UNSCHEDULABLE if waits else ERROR)

    def attempted_together(
        self, members: Sequence[Pending], decision: GangDecision, seconds: float
    ) -> None:
        """Each member counts as one attempt, with its share of the time."""
        if isinstance(decision, Seated):
            seated = {seat.pod.key for seat in decision.seats}
            members = [each for each in members if each.pod.key in seated]
        elif isinstance(decision, Preempts) and decision.clearance.victims:
            self._metrics.preemption_attempts += 1
            self._metrics.victims[()].observe(len(decision.clearance.victims))
        for pending in members:
            self._count(pending, seconds / len(members))
            if not isinstance(decision, Seated):
                self._ended(pending, UNSCHEDULABLE)

    def _count(self, pending: Pending, seconds: float) -> None:
        pending.attempts += 1
        pending.decided_at, pending.decision_seconds = self._timers.now, seconds
        self._metrics.algorithm_seconds[()].observe(seconds)

    def _ended(self, pending: Pending, result: str) -> None:
        seconds = pending.decision_seconds + self._timers.now - pending.decided_at
        self._metrics.attempt_seconds[pending.decider.profile.name, result].observe(seconds)

    def bound(self, pending: Pending) -> None:
        self._bind_ended(pending, "Success", SCHEDULED)
        if pending.reached:
            self._metrics.levels_reached[pending.reached.level] += 1
        attempts = pending.attempts
        label = str(attempts) if attempts < _MOST_ATTEMPTS else f"{_MOST_ATTEMPTS}+"
        self._metrics.attempts_per_pod[()].observe(attempts)
        self._metrics.pod_seconds[label,].observe(self._timers.now - pending.queued_at)

    def bind_failed(self, pending: Pending) -> None:
        self._bind_ended(pending, "Error", ERROR)

    def preparation_failed(self, pending: Pending) -> None:
        self._ended(pending, ERROR)

    def _bind_ended(self, pending: Pending, status: str, result: str) -> None:
        by_point = self._metrics.point_seconds["Bind", pending.decider.profile.name, status]
        by_point.observe(self._timers.now - pending.decided_at)
        self._ended(pending, result)
