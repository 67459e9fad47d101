"""One pod's attempt, as a generator that yields questions and is sent their answers.

Other pods are placed while it waits, so the filters run again after every answer.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np

from scheduler.engine.consulting.plans import amended, makes_room, on_its_node, with_gangs
from scheduler.engine.events import Answer, Done
from scheduler.engine.pending import Pending
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decision, Fits, Held, NoRoom
from scheduler.framework.extenders import Approved, Endpoint, Question, Reply, Scored, Screened
from scheduler.framework.gangs.breaking import broken_by, meets_gangs
from scheduler.framework.pacing import sparing_nomination
from scheduler.framework.plugin import PodError
from scheduler.framework.post_filter import Plan
from scheduler.framework.vetoes import Vetoes
from scheduler.state.arrays import Ints
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows

T = TypeVar("T")
Asking = Generator[Sequence[Question], Sequence[Answer], T]

PLANS_PER_QUESTION = 100
_POINTS_PER_SCORE = 10  # an extender scores up to 10, and a plugin up to 100
_MAX_POINTS = 2**52  # so that a sum of them fits an int64
_NO_CANDIDATE = "preemption: no candidate node for preemption."


class Dialogue:
    def __init__(
        self, pending: Pending, extenders: Sequence[Endpoint], clock: Callable[[], float]
    ) -> None:
        self._pending, self._extenders, self._clock = pending, extenders, clock
        self.vetoes = Vetoes()

    def run(self) -> Asking[Decision]:
        decider = self._pending.decider
        judges = [each for each in self._extenders if each.preempt_verb]
        while True:
            with self._attempting() as attempt:
                if isinstance(attempt, Held):
                    return sparing_nomination(attempt)
                rows = decider.candidates(attempt, self._pending.failed_nodes)
                nodes = list(map(attempt.cluster.nodes.names.__getitem__, rows.tolist()))
                if not nodes:
                    refusal = decider.refuse(attempt)
                    if isinstance(refusal, Held) or refusal.plan is None or not judges:
                        return refusal
                    if _only_finishes(attempt):
                        return refusal
                    plans = self._plans(attempt)
                    if not plans:
                        message = f"{refusal.message} {_NO_CANDIDATE}"
                        return NoRoom(attempt, message, searched=True)
            decision = yield from self._place(nodes) if nodes else self._preempt(plans, judges)
            if decision is not None:
                return decision

    def _attempting(self) -> AbstractContextManager[Attempt | Held]:
        return self._pending.decider.attempting(self._pending.pod, self._clock(), self.vetoes)

    def _place(self, nodes: Sequence[str]) -> Asking[Fits | None]:
        for extender in self._extenders:
            if extender.filter_verb and nodes:
                nodes = yield from self._screen(extender, nodes)
        if not nodes:
            return None
        pod, scorers = self._pending.pod, [each for each in self._extenders if each.prioritize_verb]
        answers: Sequence[Answer] = ()
        if scorers and len(nodes) > 1:
            answers = yield [Question(each, "prioritize", pod, nodes) for each in scorers]
        with self._attempting() as attempt:
            if isinstance(attempt, Held):
                return None
            passing = attempt.filtering.feasible() & match_names(nodes, Rows(attempt.cluster))
            if not len(rows := np.flatnonzero(passing)):
                return None
            points = _points(attempt, zip(scorers, answers, strict=False))
            return Fits(attempt, rows, attempt.best(rows, points[rows]))

    def _screen(self, extender: Endpoint, nodes: Sequence[str]) -> Asking[Sequence[str]]:
        reply = yield from _ask(Question(extender, "filter", self._pending.pod, nodes))
        if not isinstance(reply, Screened):
            return nodes
        passing, unexplained = set(reply.passing), f"node(s) were left out by {extender.name}"
        for node in nodes:
            if node not in passing:
                self.vetoes.refuse(node, reply.refused.get(node) or unexplained)
        return [node for node in nodes if node in passing]

    def _plans(self, attempt: Attempt) -> list[Plan]:
        for post_filter in self._pending.decider.profile.post_filters:
            if plans := post_filter.plans(attempt, PLANS_PER_QUESTION, self.vetoes.spared):
                return plans
        return []

    def _preempt(self, offered: list[Plan], judges: list[Endpoint]) -> Asking[NoRoom | None]:
        cluster = self._pending.decider.cluster
        plans = asked = [on_its_node(plan, cluster) for plan in offered]

        def residents(node: str) -> set[str]:
            return {pod.uid for pod in cluster.pods.on(cluster.nodes.row_of.get(node, -1))}

        before = {plan.node: residents(plan.node) for plan in offered}
        for extender in judges:
            if plans:
                reply = yield from _ask(Question(extender, "preempt", self._pending.pod, (), plans))
                plans = amended(plans, reply, cluster) if isinstance(reply, Approved) else plans
        with self._attempting() as attempt:
            if isinstance(attempt, Held) or attempt.filtering.feasible().any():
                return None
            moved = {node for node, uids in before.items() if residents(node) != uids}
            if meets_gangs(attempt):  # a gang's spares may have gone from other nodes
                moved |= {
                    plan.node
                    for plan, part in zip(offered, asked, strict=True)
                    if broken_by(part.victims, cluster).keys() - plan.broken
                }
                plans = [whole for plan in plans if (whole := with_gangs(attempt, plan))]
            for plan in sorted(plans, key=Plan.cost):
                if plan.node in moved:  # other victims may do by now
                    return None
                if makes_room(attempt, plan):
                    return NoRoom(attempt, attempt.diagnosis.sentence(), plan)
            self.vetoes.spared |= before.keys() - moved
            return None


def _ask(question: Question) -> Asking[Reply | None]:
    """None if the extender failed, and may be ignored."""
    [answer] = yield [question]
    if isinstance(answer, Done):
        return answer.reply
    if question.extender.ignorable:
        return None
    raise PodError(answer.message)


def _points(attempt: Attempt, answers: Iterable[tuple[Endpoint, Answer]]) -> Ints:
    """For all rows. A failure to score is always ignored."""
    nodes = attempt.cluster.nodes
    points = np.zeros(nodes.capacity, np.int64)
    for extender, answer in answers:
        if isinstance(answer, Done) and isinstance(answer.reply, Scored):
            factor = extender.weight * _POINTS_PER_SCORE
            for node, score in answer.reply.scores.items():
                if score and node in nodes.row_of:
                    points[nodes.row_of[node]] += max(
                        -_MAX_POINTS, min(score * factor, _MAX_POINTS)
                    )
    return points


def _only_finishes(attempt: Attempt) -> bool:
    """A nominee that still waits for victims plans only to evict what is left of their gangs."""
    return attempt.row_being_cleared() is not None
