"""One workload's recommendations, what to know before applying them, and their patch."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

from scheduler.analysis.explain.wording import some, span
from scheduler.analysis.rightsizing.adjusting import (
    adjusted,
    is_enough,
    qos_class,
    set_size,
    size_of,
)
from scheduler.analysis.rightsizing.bounds import Bounds
from scheduler.analysis.rightsizing.inventory import Subject, lasting
from scheduler.analysis.rightsizing.patching import Changes, patch_of, why_no_patch
from scheduler.analysis.rightsizing.recommending import Lack, Rule, lack_of, recommend
from scheduler.analysis.rightsizing.report import (
    Amounts,
    ContainerAdvice,
    ResourceAdvice,
    Use,
    WorkloadAdvice,
)
from scheduler.model.amounts import noun, rounded
from scheduler.model.requests import MEMORY
from scheduler.model.sizes import Size
from scheduler.model.usage import MEASURED
from scheduler.state.usage.estimator import Profiles
from scheduler.state.usage.profile import Profile


class Adviser:
    def __init__(
        self, subject: Subject, profiles: Mapping[str, Profiles], rule: Rule, now: float
    ) -> None:
        self._subject, self._profiles, self._rule, self._now = subject, profiles, rule, now
        self._qos = qos_class(subject.spec)
        self._warnings: list[str] = []
        self._changes: Changes = {}

    def advise(self, autoscaler: str | None, unknown: str = "") -> WorkloadAdvice:
        """`unknown` names what a safe patch depends on, but could not be read."""
        subject, after = self._subject, deepcopy(self._subject.spec)
        containers = [
            ContainerAdvice(name, *(self._advise(name, r, size_of(each, r)) for r in MEASURED))
            for name, each in lasting(subject.spec).items()
        ]
        for (name, resource), size in self._changes.items():
            set_size(lasting(after)[name], resource, size)
        if (qos := qos_class(after)) != self._qos:
            self._warnings.append(f"its QoS class would change from {self._qos} to {qos}")
        if subject.injected:
            names = some(sorted(subject.injected))
            self._warnings.append(f"only its pods have {names}, so that is not sized")
        if any(each.memory.first_at < subject.created for each in self._profiles.values()):
            self._warnings.append("some of its history is of an earlier workload of that name")
        why = why_no_patch(subject, after, autoscaler, unknown)
        if not self._changes and not autoscaler:
            why = "nothing is to change"
        return WorkloadAdvice(
            *subject.key,
            pods=len(subject.pods),
            autoscaler=autoscaler,
            containers=containers,
            warnings=self._warnings,
            patch=None if why else patch_of(subject, self._changes),
            why_no_patch=why or None,
        )

    def _advise(self, name: str, resource: str, present: Size) -> ResourceAdvice:
        profile = self._profiles[name].of(resource) if name in self._profiles else Profile()
        killed_at = self._subject.killed_at.get(name) if resource == MEMORY else None
        if killed_at is not None:
            how = (
                f"at a limit of {rounded(MEMORY, killed_at)}" if present.limit else "with no limit"
            )
            self._warnings.append(f"{name} was OOM-killed {how}, so its memory is not lowered")
        rule, now = self._terms(profile)
        found = recommend(resource, profile, rule, now)
        if found is None:
            return ResourceAdvice(_amounts(present), why_none=_why_none(profile, rule, now))
        wanted = adjusted(resource, present, found, self._qos, killed_at)
        size = Bounds().narrowed(resource, self._subject.limit_ranges).nearest(resource, wanted)
        evidence = Use(*found.evidence)
        if not is_enough(resource, size, found, killed_at):
            why = "a LimitRange allows no limit that would be enough"
            return ResourceAdvice(_amounts(present), evidence=evidence, why_none=why)
        if size != wanted:
            self._warnings.append(f"a LimitRange bounds the {noun(resource)} of {name}")
        if rise := evidence.daily_rise:
            leak = f"its peak has been rising by {rounded(MEMORY, rise)} a day"
            self._warnings.append(f"{name} may leak memory: {leak}")
        if size != present:
            self._changes[name, resource] = size
        return ResourceAdvice(_amounts(present), _amounts(size), found.confidence.value, evidence)

    def _terms(self, profile: Profile) -> tuple[Rule, float]:
        """A workload is not to blame for having no samples while it did not run."""
        subject, rule = self._subject, self._rule
        if subject.key.kind == "CronJob" and profile.last_at - profile.first_at >= rule.min_history:
            rule = replace(rule, min_history=0)
        return rule, self._now if subject.pods else profile.last_at


def _amounts(size: Size) -> Amounts:
    return Amounts(size.request or None, size.limit or None)


def _why_none(profile: Profile, rule: Rule, now: float) -> str:
    lack = lack_of(profile, rule, now)
    if lack is Lack.SAMPLES:
        return "too few samples" if profile.samples else "no use was measured"
    if lack is Lack.RECENCY:
        return f"it has pods, but the last sample is {span(now - profile.last_at)} old"
    has, needs = span(profile.covered_seconds), span(rule.min_history)
    return f"too little history: {has}, and --min-history is {needs}"
