"""An engine that schedules nothing and gives no actions. It judges what the watches show."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from scheduler.analysis.queues.heeding import heed_for_any_name
from scheduler.analysis.shadow.choices import Act, Choice, Disagreement, Verdict
from scheduler.analysis.shadow.journal import Journal, Stir
from scheduler.analysis.shadow.judging import object_to
from scheduler.analysis.shadow.races import WINDOW_SECONDS, Case, reconsider
from scheduler.engine.engine import Engine
from scheduler.engine.view import has_only_started
from scheduler.framework.change import Change, Changed
from scheduler.framework.measuring import ReadsUsage
from scheduler.framework.profile import Settings
from scheduler.model.kind import Kind
from scheduler.model.kinds import POD
from scheduler.model.pod import Pod
from scheduler.model.usage import NodeReadings

MAX_OPEN_CASES = 10_000
BACKOFF_SECONDS = 15.0  # kube-scheduler tries a pod again within 10 s of a change that helps it
_PREPARING_SECONDS = 600.0  # how long it keeps a pod's room while the pod's volumes are made


@dataclass(slots=True)
class _Waiting:
    pod: Pod
    since: float
    waited_from: int
    is_refusal_judged: bool = False


class Shadow(Engine):
    def __init__(self, settings: Settings, report: Callable[[Disagreement], None]) -> None:
        super().__init__(replace(settings, extenders=()))
        heed_for_any_name(self)
        self.verdicts = Counter({(act, verdict): 0 for act in Act for verdict in Verdict})
        self._report, self._extenders = report, settings.extenders
        self._journal = Journal()
        self._waiting: dict[str, _Waiting] = {}
        self._preparing: dict[str, float] = {}  # pods with claims and no verdict yet, since when
        self._listed_as_refused: dict[str, float] = {}  # with when each is to be judged
        self._cases: deque[Case] = deque()
        self._is_current = False
        self._measured_at = -math.inf

    @property
    def has_open_cases(self) -> bool:
        return bool(self._cases)

    def step(self, now: float, *, decide: bool = True) -> bool:
        self._timers.now, self._is_current = now, decide
        if self._cases and self._cases[0].at + WINDOW_SECONDS <= now:
            self._close(self._cases.popleft())
            return True
        key, due = next(iter(self._listed_as_refused.items()), ("", now))
        if not key or due > now or not self._can_judge:
            return False
        del self._listed_as_refused[key]
        waiting = self._waiting[key]
        if not waiting.is_refusal_judged and not waiting.pod.nominated_node:
            self._judge(Choice(Act.REFUSAL, waiting.pod), waiting)
        return True

    def next_timer(self) -> float | None:
        times = [self._cases[0].at + WINDOW_SECONDS] if self._cases else []
        if self._listed_as_refused and self._can_judge:
            times.append(next(iter(self._listed_as_refused.values())))
        return min(times, default=None)

    def give_up(self) -> None:
        """At the end, for the choices whose window is still open."""
        while self._cases:
            self.verdicts[self._cases.pop().choice.act, Verdict.INCONCLUSIVE] += 1

    @property
    def _can_judge(self) -> bool:
        return self._is_current and not self._unlisted

    def _decider_for(self, pod: Pod) -> None:
        """To the view, every pod is another scheduler's."""

    def _note_member(self, key: str, pod: Pod | None) -> None:
        self.cluster.gangs.note(key, pod)

    def _apply_pod(self, pod: Pod) -> None:
        waiting = self._waiting.get(pod.key)
        if waiting is not None and waiting.pod.uid != pod.uid:
            waiting = None
            self._forget(pod.key)
        if waiting is not None and (choice := _choice(waiting, pod)):
            self._judge(choice, waiting)
        if pod.node_name or pod.finished or pod.terminating or pod.gates:
            self._forget(pod.key)
        else:
            self._note_waiting(pod, waiting)
        before = self.cluster.pods.by_key.get(pod.key)
        super()._apply_pod(pod)
        self._note_move(pod.key, before, waiting)

    def _remove(self, kind: Kind[Any], key: str) -> None:
        before = self.cluster.pods.by_key.get(key)
        super()._remove(kind, key)
        if kind is POD:
            self._forget(key)
            self._note_move(key, before, None)

    def _known_keys(self, kind: Kind[Any]) -> set[str]:
        return super()._known_keys(kind).union(self._waiting if kind is POD else ())

    def _notice(self, change: Change) -> None:
        is_of_a_node = change.what in (Changed.NODE, Changed.NODE_GONE)
        subject = self.cluster.nodes.names[change.row] if is_of_a_node else change.kind
        if subject is not None and self._is_current:
            self._journal.add_stir(Stir(self._timers.now, subject))

    def _measure(self, readings: NodeReadings) -> None:
        if readings != self.cluster.loads.readings:
            self._measured_at = self._timers.now
        super()._measure(readings)

    def _note_waiting(self, pod: Pod, known: _Waiting | None) -> None:
        now = self._timers.now
        if known is None:
            self._waiting[pod.key] = _Waiting(pod, now, self._journal.next_number)
            if _is_refused(pod):
                self._listed_as_refused[pod.key] = now + BACKOFF_SECONDS
            elif pod.claimed_volumes or pod.device_claims:
                self._preparing[pod.key] = now
            return
        if pod.nominated_node != known.pod.nominated_node:
            for node in filter(None, (pod.nominated_node, known.pod.nominated_node)):
                self._journal.add_stir(Stir(now, node, pod.key, known.since))
        if pod.unscheduled:
            self._preparing.pop(pod.key, None)
        known.pod = pod

    def _note_move(self, key: str, before: Pod | None, waiting: _Waiting | None) -> None:
        after = self.cluster.pods.by_key.get(key)
        if before is after or (before and after and has_only_started(before, after)):
            return
        if before is None and waiting is None and POD in self._unlisted:
            return  # a list tells nothing of when it came
        waited_from = waiting.waited_from if waiting else None
        self._journal.add_move(self._timers.now, key, before, after, waited_from)

    def _forget(self, key: str) -> None:
        for pods in (self._waiting, self._preparing, self._listed_as_refused):
            pods.pop(key, None)

    def _judge(self, choice: Choice, waiting: _Waiting) -> None:
        pod, now = choice.pod, self._timers.now
        waiting.is_refusal_judged |= choice.act is not Act.BIND
        if choice.act is Act.BIND and choice.node == pod.nominated_node:
            self.verdicts[choice.act, Verdict.AGREED] += 1
            return
        if not self._can_judge or len(self._cases) >= MAX_OPEN_CASES:
            self.verdicts[choice.act, Verdict.INCONCLUSIVE] += 1
            return
        decider = self.deciders.get(pod.scheduler_name) or next(iter(self.deciders.values()))
        objection = None
        if choice.act is not Act.PREEMPTION and not (objection := object_to(choice, decider, now)):
            self.verdicts[choice.act, Verdict.AGREED] += 1
            return
        # A pod that was refused is tried again at any time. Another may wait long for its bind.
        lag = BACKOFF_SECONDS if choice.act is Act.REFUSAL else WINDOW_SECONDS
        undecided_at = now - lag if pod.unscheduled else waiting.since
        number = self._journal.next_number
        if not (objection and objection.is_firm) and self._may_be_for_a_gang(pod):
            self.verdicts[choice.act, Verdict.INCONCLUSIVE] += 1
            return
        case = Case(choice, decider, now, number, waiting.waited_from, undecided_at, objection)
        self._cases.append(case)

    def _may_be_for_a_gang(self, pod: Pod) -> bool:
        """A member is placed for its gang's sake, and room that is kept for one does not show."""
        rosters = self.cluster.gangs.by_key.values()
        waiting = (next(iter(each.waiting.by_key.values())) for each in rosters if each.waiting)
        return bool(pod.gang) or any(each.scheduler_name == pod.scheduler_name for each in waiting)

    def _close(self, case: Case) -> None:
        found: Disagreement | Verdict = Verdict.INCONCLUSIVE
        if self._can_judge:
            late = {key for key in self.cluster.holds.by_key if self._waiting[key].since > case.at}
            found = reconsider(case, self._journal, late, self._timers.now)
        if isinstance(found, Disagreement):
            if self._has_blind_spot(case, found) or self._rests_on_unsure_use(case, found):
                found = Verdict.INCONCLUSIVE
            else:
                self._report(found)
                found = Verdict.DISAGREED
        self.verdicts[case.choice.act, found] += 1

    def _rests_on_unsure_use(self, case: Case, found: Disagreement) -> bool:
        """With no reading, or one that came about then, Berth's own ranking is not known."""
        objection, profile = found.objection, case.decider.profile
        deciding = profile.plugins() if objection.points else objection.plugins
        if objection.is_firm or not any(isinstance(each, ReadsUsage) for each in deciding):
            return False
        is_new = self._measured_at >= case.undecided_at - WINDOW_SECONDS
        return is_new or not self.cluster.loads.readings

    def _has_blind_spot(self, case: Case, found: Disagreement) -> bool:
        """An extender was not asked, or the other scheduler may keep room that does not show."""
        pod = case.choice.pod
        if any(extender.url_prefix and extender.wants(pod) for extender in self._extenders):
            return True
        return not found.objection.is_firm and any(
            case.at - _PREPARING_SECONDS < since <= case.at
            and self._waiting[key].pod.scheduler_name == pod.scheduler_name
            for key, since in self._preparing.items()
        )


def _choice(waiting: _Waiting, pod: Pod) -> Choice | None:
    """What this update of a waiting pod shows its scheduler to have done."""
    before = waiting.pod
    if pod.node_name:
        return Choice(Act.BIND, before, pod.node_name)
    if not _is_refused(pod) or pod.terminating:
        return None
    if pod.nominated_node and pod.nominated_node != before.nominated_node:
        return Choice(Act.PREEMPTION, before, pod.nominated_node)
    if pod.nominated_node or waiting.is_refusal_judged or pod.unscheduled == before.unscheduled:
        return None
    return Choice(Act.REFUSAL, before)


def _is_refused(pod: Pod) -> bool:
    return pod.unscheduled is not None and pod.unscheduled.reason == "Unschedulable"
