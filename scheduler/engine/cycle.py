"""The life of a pending pod: each attempt, and what follows from it and from its writes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter

from scheduler.engine.actions import (
    SCHEDULER_ERROR,
    UNSCHEDULABLE,
    Announce,
    Bind,
    Evict,
    Fence,
    Patch,
    Report,
)
from scheduler.engine.alternates import has_alternate
from scheduler.engine.binding import Binding
from scheduler.engine.consulting.consultations import Consultations
from scheduler.engine.deferrals import Deferrals
from scheduler.engine.delays import Delays
from scheduler.engine.displacing import displaceable, displacing
from scheduler.engine.editing import Editing, Outcome
from scheduler.engine.events import Answer, Done
from scheduler.engine.evictions import Evictions
from scheduler.engine.nominations import Nominations
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.preparing import Fellows, Preparing
from scheduler.engine.queue import Queue
from scheduler.engine.queues.debits import Debits
from scheduler.engine.recorder import Recorder
from scheduler.engine.reporting import Reporting
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Standing
from scheduler.framework.decider import Decision, Fits, Held, NoRoom, Reserved, describe_failure
from scheduler.framework.extenders import Endpoint, Question
from scheduler.framework.pacing import Paused
from scheduler.framework.plugin import Hold
from scheduler.framework.post_filter import Plan
from scheduler.framework.profile import Settings
from scheduler.framework.queues.rights import Rights
from scheduler.framework.steering import PATIENCE_SECONDS
from scheduler.model.pod import Pod

_DEFERRED = "preemption: waiting for binds whose outcome is unknown."
# After a search of more steps in vain, no change has the pod tried before its backoff ends.
_LONG_SEARCH = 2048


class Cycle:
    def __init__(
        self,
        settings: Settings,
        view: View,
        queue: Queue,
        outbox: Outbox,
        timers: Timers,
        editing: Editing,
        recorder: Recorder,
    ) -> None:
        self._extenders, self._editing, self.recorder = settings.extenders, editing, recorder
        self._view, self._queue, self._outbox, self._timers = view, queue, outbox, timers
        self.pending: dict[str, Pending] = {}
        self.concluded: Callable[[Pending, Decision | None], None] = lambda *_: None
        self.reporting = Reporting(view, outbox, timers)
        self.binding = Binding(view, outbox, timers, self._bind_failed, recorder.bound)
        self.preparing = Preparing(view.cluster, self.binding, editing, timers, self._give_up)
        self.deferrals = Deferrals(view.cluster, self.binding, queue)
        self._delays = Delays(outbox, timers)
        debits = Debits(view, timers)
        # A preemptor keeps its room when an eviction fails, or its other victims went for nothing.
        self.evictions = Evictions(view.cluster, outbox, debits, self._fail, self._displace)
        self.nominations = Nominations(self.pending, view, queue, self.reporting, self.evictions)
        self.consultations = Consultations(
            settings, view, queue, outbox, timers, self.evictions, self._conclude
        )

    def admit(self, pending: Pending) -> None:
        pod = pending.pod
        self.pending[pod.key] = pending
        if pod.annotations:
            self._delays.admit(pending)
        if pod.nominated_node:
            self._view.hold(pod, pod.nominated_node)
        self._queue.add(pending)

    def update(self, pending: Pending, pod: Pod) -> None:
        """The watch shows the pod, still unbound."""
        if not pending.is_news(pod):
            return
        old, pending.pod = pending.pod, pod
        if pending in self.binding:
            if not self.binding.survives_update(pending, old):
                self.evictions.forget(pod.key)
                self.preparing.forget(pending)
                if not self.binding.outdate(pending):
                    self._queue.activate(pending)
                self.deferrals.settled(pending)
            return
        self.reporting.retry(pending)
        nominated_by_another = pod.nominated_node != old.nominated_node and pending.writing is None
        if nominated_by_another or not old.same_inputs(pod):
            self.evictions.abandon(pending)
            node = pod.nominated_node if nominated_by_another else self._view.held_node(pod.key)
            self._view.hold(pod, node)
            self._queue.activate(pending)
        elif pending.awaits_version:
            self._queue.activate(pending)

    def dismiss(self, pending: Pending, bound_to: str = "") -> None:
        """The pod is bound, or gone, or no longer to be scheduled."""
        pending.gone = True
        del self.pending[pending.pod.key]
        self._queue.remove(pending)
        self.consultations.lanes.remove(pending)
        self.preparing.forget(pending)
        self.binding.settle(pending, bound_to)
        self.deferrals.forget(pending)
        self.deferrals.settled(pending)
        self.reporting.forget(pending)
        self.nominations.drop(pending)

    def attempt(self, pending: Pending) -> None:
        if self._extenders and self.consultations.takes(pending):
            return
        # Whatever woke the pod may have made its untouched victims needless, or of no use.
        earlier_plan = self.evictions.abandon(pending)
        started = perf_counter()
        outcome: Decision | Exception
        try:
            outcome = pending.unranked or self._decide(pending)
        except Exception as error:  # whatever a plugin makes of one pod, the others go on
            outcome = error
        self._conclude(pending, earlier_plan, outcome, perf_counter() - started)

    def _decide(self, pending: Pending) -> Decision:
        now = self._timers.now
        is_hurried = pending.is_hurried(now, self._view.held_node(pending.pod.key))
        return pending.decider.decide(pending.pod, now, pending.failed_nodes, is_hurried=is_hurried)

    def resume_one(self) -> bool:
        """Goes on with an attempt that waited for something outside, if one can."""
        return self.preparing.resume_one() or self.consultations.resume_one()

    def _conclude(
        self,
        pending: Pending,
        earlier_plan: Plan | None,
        outcome: Decision | Exception,
        seconds: float,
    ) -> None:
        is_deferred, reserved, was_fitting = False, [], isinstance(outcome, Fits)
        try:
            self._delays.warn(pending)
            if isinstance(outcome, Fits):
                outcome = self._delays.vet(pending, outcome)
            if isinstance(outcome, Fits):
                pending.chosen_node = self._view.cluster.nodes.names[outcome.row]
                reserved = pending.decider.reserve(pending.pod, outcome.row)
            elif isinstance(outcome, NoRoom) and outcome.plan and not outcome.is_by_choice:
                plan = self._gentlest(pending, outcome.plan)
                is_deferred = self._defer(pending, plan, outcome.attempt.rights)
                outcome = replace(outcome, plan=None if is_deferred else plan)
        except Exception as error:
            outcome = error
        decision = None if isinstance(outcome, Exception) else outcome
        self.recorder.attempted(pending, decision, seconds)
        if isinstance(outcome, Exception):
            self.nominations.drop(pending)
            (self._fail_on_node if was_fitting else self._fail)(pending, describe_failure(outcome))
            self.preparing.release(pending)
        elif isinstance(outcome, Fits):
            self._assume(pending, outcome.row, reserved)
        elif not is_deferred:
            self.refuse(pending, outcome, earlier_plan)
        elif self.binding.count_in_doubt():  # any other wait is too short to report
            self.reporting.owe(pending, UNSCHEDULABLE, f"{outcome.message} {_DEFERRED}")
        if not is_deferred:
            self.deferrals.forget(pending)
        self._queue.tried(pending, is_placed=pending in self.binding)
        self._queue.parking.moved_on(pending)
        self.concluded(pending, decision)

    def _defer(self, pending: Pending, plan: Plan, rights: Rights | None) -> bool:
        """Whether room may yet come free, which would make the evictions needless."""
        now = self._timers.now
        evicts = any(self.pending.get(pod.key) not in self.preparing for pod in plan.victims)
        yielding = partial(
            displaceable, pending, plan, self.preparing.pods() if evicts else (), now
        )
        if self.deferrals.defer(pending, rights, yielding, now):
            return True
        return self.consultations.lanes.defer(pending, now)

    def _gentlest(self, pending: Pending, plan: Plan) -> Plan:
        if any(each.preempt_verb for each in self.consultations.needs_of(pending.pod)):
            return plan  # the one that they were asked about
        return displacing(pending, plan, self.preparing.pods(), self._timers.now)

    def _assume(
        self, pending: Pending, row: int, reserved: Reserved, fellows: Fellows | None = None
    ) -> None:
        self.reporting.forget(pending)
        extenders = self.consultations.needs_of(pending.pod)
        self.binding.assume(pending, row, extenders, is_prepared=not (reserved or fellows))
        self.nominations.drop(pending)
        if reserved or fellows:
            self.preparing.begin(pending, reserved, fellows)

    def assume_member(self, pending: Pending, row: int, fellows: Fellows | None) -> None:
        """One of a gang that was decided as a whole. Only members with fellows have claims."""
        pending.chosen_node = self._view.cluster.nodes.names[row]
        try:
            self._delays.warn(pending)
            reserved = pending.decider.reserve(pending.pod, row) if fellows else []
        except Exception as error:
            if fellows is not None:
                self.preparing.disband(fellows)
            self._fail(pending, describe_failure(error))
        else:
            self._assume(pending, row, reserved, fellows)

    def answered(self, answer: Answer) -> None:
        write = answer.write
        pending = self._outbox.answered(write)
        if isinstance(write, Patch):
            self._editing.answered(write, answer)
        elif isinstance(write, Question):
            self.consultations.answered(write, answer)
        elif isinstance(write, Evict):
            self.evictions.answered(write, answer)
            if not isinstance(answer, Done):  # others there may be waiting for this victim too
                self.nominations.wake(self._view.cluster.nodes.row_of.get(write.node, -1))
        if pending is None or (pending.gone and not isinstance(write, Bind)):
            return
        if isinstance(write, Report):
            self.reporting.answered(pending, write, answer)
            if not isinstance(answer, Done):
                self.nominations.report_failed(pending, write, answer)
        else:
            if isinstance(write, Bind):
                self.binding.answered(pending, write, answer)
            elif isinstance(write, Fence):
                self.binding.fenced(pending, write, answer)
            if not self.binding.is_unconfirmed(pending):
                self.deferrals.settled(pending)
            self.reporting.retry(pending)
        self.binding.resume(pending)
        self.nominations.store(pending)

    def refuse(
        self, pending: Pending, decision: Held | NoRoom, earlier: Plan | None = None
    ) -> None:
        pod = pending.pod
        if isinstance(decision, NoRoom) and decision.plan is not None:
            self.nominations.make(pending, decision.plan)
        elif isinstance(decision, Held) or not decision.keep_nomination:
            self.nominations.drop(pending)
        elif earlier is not None:
            self.evictions.resume(pending, earlier)
        unschedulable = isinstance(decision, NoRoom) or decision.hold.unschedulable
        own_reason = decision.hold.reason if isinstance(decision, Held) else ""
        reason = UNSCHEDULABLE if unschedulable else own_reason or SCHEDULER_ERROR
        if isinstance(decision, NoRoom) and not decision.plan:
            pending.waits_out_backoff |= decision.attempt.effort > _LONG_SEARCH
        grace = decision.hold.grace if isinstance(decision, Held) else 0
        grace_left = pending.queued_at + grace - self._timers.now if grace else 0
        if grace_left <= 0:
            self.reporting.owe(pending, reason, decision.message)
        ended = partial(self._release_ended, pending)
        for edit in decision.releases if isinstance(decision, NoRoom) else ():
            self._editing.submit(edit, ended)
        is_nominated = pod.key in self._view.cluster.holds.by_key
        if not is_nominated:  # what an earlier attempt or leader reserved is of no use to it
            self.preparing.release(pending, ended)
        may_evict = pod.may_preempt and pending.decider.profile.preempts
        standing = Standing(pod.priority, may_evict and not is_nominated)
        if isinstance(decision, NoRoom) and decision.is_by_choice:
            self._await_victims(pending, standing)
        else:
            pause = decision.seconds if isinstance(decision, Paused) else None
            self._queue.park(pending, decision, standing, grace_left if grace_left > 0 else pause)
        self.nominations.store(pending)

    def _await_victims(self, pending: Pending, standing: Standing) -> None:
        """It sleeps alone, since pods like it do fit. A change on its nominated node wakes it."""
        now = self._timers.now
        pending.patient_until = min(pending.patient_until, now + PATIENCE_SECONDS)
        self._queue.park(pending, Held(Hold(""), ""), standing, pending.patient_until - now)

    def _release_ended(self, pending: Pending, outcome: Outcome) -> None:
        """Without a backoff, the object's return to its old state would wake the pod at once."""
        if outcome.landed or pending.gone or pending in self.binding:
            return
        if outcome.error:
            self._fail(pending, outcome.error)
        else:
            self._queue.back_off(pending)

    def _bind_failed(self, pending: Pending, message: str, by: Endpoint | None) -> None:
        self.recorder.bind_failed(pending)
        self.evictions.forget(pending.pod.key)
        self.preparing.release(pending)
        prefix = "" if by else 'running Bind plugin "DefaultBinder": '
        self._fail_on_node(pending, prefix + message)

    def _give_up(self, pending: Pending, error: str) -> None:
        """Its bind was not sent, and will not be."""
        self.preparing.forget(pending)
        self.evictions.forget(pending.pod.key)
        self.binding.give_back(pending)
        if error:
            self.recorder.preparation_failed(pending)
            self.preparing.release(pending)
            self._fail_on_node(pending, error)
        else:
            self._queue.activate(pending)

    def _displace(self, key: str) -> None:
        if (pending := self.pending.get(key)) and pending in self.preparing:
            self._give_up(pending, "")
            self.preparing.release(pending)

    def _fail_on_node(self, pending: Pending, message: str) -> None:
        if has_alternate(pending, self._timers.now):
            note = f"{message}; trying another node than {pending.chosen_node}"
            self._outbox.announce(Announce(pending.pod, "FailedScheduling", note))
            self._queue.activate(pending)
        else:
            self._fail(pending, message)

    def _fail(self, pending: Pending, message: str) -> None:
        self.reporting.owe(pending, SCHEDULER_ERROR, message)
        self._queue.back_off(pending)
