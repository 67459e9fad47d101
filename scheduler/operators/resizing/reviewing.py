"""One look at one policy's pods: recommend, decide, and resize a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Refused
from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.snapshot import Document
from scheduler.model.workload import WorkloadKey, workload_of
from scheduler.operators.conditions import State
from scheduler.operators.resizing import skips, writing
from scheduler.operators.resizing.aiming import Aimer
from scheduler.operators.resizing.deciding import Cause, Facts, Resize, decide, is_restored
from scheduler.operators.resizing.learning import Learner
from scheduler.operators.resizing.report import Report
from scheduler.operators.resizing.skips import Skip
from scheduler.operators.resizing.subject import Subject

AT_ONCE = 3
_REFUSAL_SECONDS = 300.0
_KEEPS_LIMITS = "before Kubernetes 1.34, a memory limit cannot be lowered in place"


@dataclass(frozen=True)
class Surroundings:
    """What the policies of a namespace share."""

    policies: Sequence[ResizePolicy]
    autoscalers: Autoscalers
    limit_ranges: Sequence[Document]
    obstacle: State | None
    may_lower_memory_limit: bool


class Reviewer:
    def __init__(self, client: ApiClient, learner: Learner) -> None:
        self._client, self._learner = client, learner
        self._refusals: dict[tuple[str, int, Cause], tuple[float, Skip]] = {}

    async def review(
        self, policy: ResizePolicy, selected: Sequence[Subject], around: Surroundings
    ) -> Report:
        """Those of `selected` that have ended only tell of their kills."""
        subjects = sorted((s for s in selected if not s.has_ended), key=lambda s: -s.pod.created)
        aimers = self._aimers(policy, selected)
        now, resized = self._client.now(), sum(each.record is not None for each in subjects)
        self._refusals = {key: each for key, each in self._refusals.items() if each[0] > now}
        report = Report(applying=_applying(policy, around), pods=len(subjects), resized=resized)
        resizes: list[tuple[Subject, Resize]] = []
        for subject in subjects:
            outcome = self._judge(policy, subject, aimers[workload_of(subject.pod)], around, report)
            if isinstance(outcome, Resize):
                resizes.append((subject, outcome))
            elif outcome:
                report.skipped[subject.pod.name] = outcome
            elif policy.mode is Mode.RESTORE and subject.record and is_restored(subject):
                await writing.drop_record(self._client, subject)
                report.resized -= 1
        # One that its node has put off or failed may stay so for good, and holds up no other.
        moving = (s for s in subjects if s.record and not (s.pending or s.has_failed))
        busy = sum(each.is_being_resized for each in moving)
        for subject, resize in sorted(resizes, key=lambda each: _precedence(*each)):
            if busy >= AT_ONCE and not _is_urgent(resize):
                report.skipped[subject.pod.name] = skips.AWAITS_TURN
            elif skip := await self._resize(policy, subject, resize):
                report.skipped[subject.pod.name] = skip
            else:
                busy += 1
                report.resized += subject.record is None
        return report

    def _judge(
        self,
        policy: ResizePolicy,
        subject: Subject,
        aimer: Aimer,
        around: Surroundings,
        report: Report,
    ) -> Resize | Skip | None:
        pod, workload, now = subject.pod, workload_of(subject.pod), self._client.now()
        rivals = [
            p.name for p in around.policies if p is not policy and p.selector.matches(pod.labels)
        ]
        # An autoscaler was written for the original values, so it does not hold off Restore.
        manager = around.autoscalers.manager_of(workload) if policy.mode is Mode.APPLY else None
        if skip := skips.exclusion(subject, manager, rivals):
            return skip
        aims = aimer.aims(subject, around.limit_ranges)
        recommended = report.recommended.setdefault(workload, {})
        for (name, resource), aim in aims.items():
            if aim.is_enough:  # the newest pod stands for its workload
                recommended.setdefault(name, {}).setdefault(resource, aim)
        if policy.mode is Mode.RECOMMEND:
            for (name, _), aim in aims.items():
                if not aim.is_enough:
                    return skips.peak_above_max(name, aimer.peaks[name])
            is_known = all(each.name in recommended for each in subject.lasting)
            return None if is_known else skips.TOO_LITTLE_HISTORY
        if around.obstacle:
            return Skip(*around.obstacle[1:])
        facts = Facts(
            now,
            {key: aim.size for key, aim in aims.items()},
            self._learner.readings.get(pod.key, {}),
            around.limit_ranges,
            around.may_lower_memory_limit,
            aimer.peaks,
            aimer.kills,
        )
        return decide(subject, policy, facts)

    def _aimers(
        self, policy: ResizePolicy, subjects: Sequence[Subject]
    ) -> dict[WorkloadKey, Aimer]:
        replicas: dict[WorkloadKey, list[Subject]] = {}
        for each in subjects:
            replicas.setdefault(workload_of(each.pod), []).append(each)
        estimator, now = self._learner.estimator, self._client.now()
        return {
            workload: Aimer(policy, pods, estimator.containers(workload), now)
            for workload, pods in replicas.items()
        }

    async def _resize(self, policy: ResizePolicy, subject: Subject, resize: Resize) -> Skip | None:
        key = subject.pod.uid, policy.generation, resize.cause
        if refusal := self._refusals.get(key):
            return refusal[1]
        try:
            await writing.carry_out(self._client, subject, resize, policy.name)
        except Refused as error:
            if error.code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                return skips.CHANGED
            skip = Skip("Refused", str(error))
            self._refusals[key] = self._client.now() + _REFUSAL_SECONDS, skip
            return skip
        return None


def _applying(policy: ResizePolicy, around: Surroundings) -> State:
    if policy.mode is Mode.RECOMMEND:
        return "False", "RecommendOnly", ""
    if around.obstacle:
        return around.obstacle
    if not around.may_lower_memory_limit:
        return "True", "MemoryLimitsOnlyRise", _KEEPS_LIMITS
    return "True", "Allowed", ""


def _is_urgent(resize: Resize) -> bool:
    return resize.cause in (Cause.OOM, Cause.INFEASIBLE)


def _precedence(subject: Subject, resize: Resize) -> tuple[bool, bool, int, str]:
    last = subject.record.resized_at if subject.record else 0
    return not _is_urgent(resize), resize.cause is not Cause.SIBLING_OOM, last, subject.pod.name
