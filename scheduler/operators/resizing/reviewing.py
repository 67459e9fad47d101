"""One look at one policy's pods: recommend, decide, and resize a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Refused
from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.analysis.rightsizing.recommending import Rule, recommend
from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.sizes import Size
from scheduler.model.snapshot import Document
from scheduler.model.usage import MEASURED
from scheduler.model.workload import WorkloadKey, workload_of
from scheduler.operators.conditions import State
from scheduler.operators.resizing import skips, writing
from scheduler.operators.resizing.deciding import Cause, Facts, Resize, decide, is_restored
from scheduler.operators.resizing.learning import Learner
from scheduler.operators.resizing.report import Recommended, Report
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
        self, policy: ResizePolicy, subjects: Sequence[Subject], around: Surroundings
    ) -> Report:
        now, resized = self._client.now(), sum(each.record is not None for each in subjects)
        self._refusals = {key: each for key, each in self._refusals.items() if each[0] > now}
        report = Report(applying=_applying(policy, around), pods=len(subjects), resized=resized)
        resizes: list[tuple[Subject, Resize]] = []
        for subject in subjects:
            outcome = self._judge(policy, subject, around, report)
            if isinstance(outcome, Resize):
                resizes.append((subject, outcome))
            elif outcome:
                report.skipped[subject.pod.name] = outcome
            elif policy.mode is Mode.RESTORE and subject.record and is_restored(subject):
                await writing.drop_record(self._client, subject)
                report.resized -= 1
        # One that waits for room on its node may do so for good, and holds up no other.
        busy = sum(bool(s.record) and s.is_being_resized and not s.pending for s in subjects)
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
        self, policy: ResizePolicy, subject: Subject, around: Surroundings, report: Report
    ) -> Resize | Skip | None:
        pod, workload, now = subject.pod, workload_of(subject.pod), self._client.now()
        rivals = [
            p.name for p in around.policies if p is not policy and p.selector.matches(pod.labels)
        ]
        if skip := skips.exclusion(subject, around.autoscalers.manager_of(workload), rivals):
            return skip
        recommended = report.recommended.setdefault(workload, {})
        unknown = [each.name for each in subject.lasting if each.name not in recommended]
        recommended |= self._recommend(policy, workload, unknown, now)
        if policy.mode is Mode.RECOMMEND:
            is_known = all(recommended[each.name] for each in subject.lasting)
            return None if is_known else skips.TOO_LITTLE_HISTORY
        if around.obstacle:
            return Skip(*around.obstacle[1:])
        wanted = {
            (container, resource): Size(each.request, each.limit)
            for container, found in recommended.items()
            for resource, each in found.items()
        }
        readings = self._learner.readings.get(pod.key, {})
        facts = Facts(now, wanted, readings, around.limit_ranges, around.may_lower_memory_limit)
        return decide(subject, policy, facts)

    def _recommend(
        self, policy: ResizePolicy, workload: WorkloadKey, containers: list[str], now: float
    ) -> Recommended:
        rule = Rule(policy.percentile, policy.headroom_percent, policy.history_seconds)
        known = self._learner.estimator.containers(workload)
        return {
            name: {
                resource: found
                for resource in MEASURED
                if name in known
                and (found := recommend(resource, known[name].of(resource), rule, now))
            }
            for name in containers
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


def _precedence(subject: Subject, resize: Resize) -> tuple[bool, int]:
    return not _is_urgent(resize), subject.record.resized_at if subject.record else 0
