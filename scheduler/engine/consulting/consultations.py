"""Runs the dialogues with extenders: sends their questions, and resumes them with the answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from scheduler.engine.consulting.dialogue import Asking, Dialogue
from scheduler.engine.consulting.lanes import Lanes, Needs
from scheduler.engine.events import Answer
from scheduler.engine.evictions import Evictions
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.decider import Decision, NoRoom
from scheduler.framework.extenders import Question
from scheduler.framework.post_filter import Plan
from scheduler.framework.profile import Settings
from scheduler.model.pod import Pod

# Takes the pod, the plan that it had, its decision or what was raised, and the seconds spent.
Conclude = Callable[[Pending, Plan | None, Decision | Exception, float], None]


@dataclass(eq=False, slots=True)
class _Consultation:
    pending: Pending
    needs: Needs
    dialogue: Dialogue
    steps: Asking[Decision]
    earlier_plan: Plan | None
    answers: dict[Question, Answer | None] = field(default_factory=dict)
    has_missed_a_change: bool = False
    started: float = field(default_factory=perf_counter)


class Consultations:
    def __init__(
        self,
        settings: Settings,
        view: View,
        queue: Queue,
        outbox: Outbox,
        timers: Timers,
        evictions: Evictions,
        conclude: Conclude,
    ) -> None:
        self._extenders, self._queue, self._outbox = settings.extenders, queue, outbox
        self._timers, self._evictions, self._conclude = timers, evictions, conclude
        self.lanes = Lanes(settings, view, queue)
        self._has_just_ended = False
        self._open: dict[Pending, _Consultation] = {}

    def __len__(self) -> int:
        return len(self.lanes) + len(self._open)

    def needs_of(self, pod: Pod) -> Needs:
        return tuple([each for each in self._extenders if each.wants(pod)])

    def takes(self, pending: Pending) -> bool:
        """Whether the pod needs an extender. If so, its attempt is made from here."""
        pod, lanes = pending.pod, self.lanes
        lanes.lowest_priority = min(lanes.lowest_priority, pod.priority)
        if pending in self._open:
            self._open[pending].has_missed_a_change = True
            return True
        needs = self.needs_of(pod)
        if not needs or pending.unranked is not None:
            lanes.remove(pending)
            return False
        lanes.add(pending, needs, self._timers.now)
        return True

    def notice(self) -> None:
        for consultation in self._open.values():
            consultation.has_missed_a_change = True

    def answered(self, question: Question, answer: Answer) -> None:
        for consultation in self._open.values():
            if question in consultation.answers:
                consultation.answers[question] = answer

    def resume_one(self) -> bool:
        for consultation in self._open.values():
            answers = [each for each in consultation.answers.values() if each is not None]
            if len(answers) == len(consultation.answers):
                self._advance(consultation, answers)
                return True
        has_just_ended, self._has_just_ended = self._has_just_ended, False
        if has_just_ended and self._queue.is_fair and self._queue.has_next:
            return False  # the pod that follows it must join the line first, or all would alternate
        return bool(self.lanes) and self._begin_one()

    def _begin_one(self) -> bool:
        busy = {extender for each in self._open.values() for extender in each.needs}
        if not self._outbox.has_outside_room:
            busy.update(each for each in self._extenders if each.bind_verb)
        if (turn := self.lanes.pop(busy)) is None:
            return False
        pending, needs = turn
        dialogue = Dialogue(pending, needs, lambda: self._timers.now)
        earlier_plan = self._evictions.abandon(pending)
        self._open[pending] = _Consultation(pending, needs, dialogue, dialogue.run(), earlier_plan)
        self._advance(self._open[pending], None)
        return True

    def _advance(self, consultation: _Consultation, answers: Any) -> None:
        if consultation.pending.gone:
            del self._open[consultation.pending]
            return
        try:
            questions: Sequence[Question] = consultation.steps.send(answers)
        except StopIteration as end:
            self._end(consultation, end.value)
        except Exception as error:  # whatever becomes of one pod, the others go on
            self._end(consultation, error)
        else:
            consultation.answers = dict.fromkeys(questions)
            for question in questions:
                self._outbox.send_outside(question)

    def _end(self, consultation: _Consultation, outcome: Decision | Exception) -> None:
        pending, vetoes = consultation.pending, consultation.dialogue.vetoes
        del self._open[pending]
        self._has_just_ended = True
        self.lanes.remove(pending)
        was_woken = self._queue.withdraw(pending)
        is_vetoed = isinstance(outcome, NoRoom) and outcome.plan is None and bool(vetoes)
        # Any change may lift a veto, and each attempt costs the extender a call.
        pending.waits_out_backoff = is_vetoed or isinstance(outcome, Exception)
        seconds = perf_counter() - consultation.started
        self._conclude(pending, consultation.earlier_plan, outcome, seconds)
        if is_vetoed and (was_woken or consultation.has_missed_a_change):
            self._queue.activate(pending)
        vetoes.clear()
