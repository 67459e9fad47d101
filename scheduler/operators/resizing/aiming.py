"""The sizes that one workload's pods should have, as `berth rightsize` would give them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scheduler.analysis.rightsizing.adjusting import adjusted, is_enough
from scheduler.analysis.rightsizing.bounds import Bounds
from scheduler.analysis.rightsizing.recommending import Recommendation, Rule, recommend
from scheduler.model.requests import MEMORY
from scheduler.model.resize_policy import ResizePolicy
from scheduler.model.sizes import Size
from scheduler.model.snapshot import Document
from scheduler.model.usage import MEASURED
from scheduler.operators.resizing.admitting import qos_class
from scheduler.operators.resizing.kills import kills_of
from scheduler.operators.resizing.subject import Subject
from scheduler.state.usage.estimator import Profiles


class Aim(NamedTuple):
    size: Size
    basis: Recommendation
    is_enough: bool  # else it is only the most that a LimitRange allows


Aims = dict[tuple[str, str], Aim]  # by container and resource


class Aimer:
    def __init__(
        self,
        policy: ResizePolicy,
        replicas: Sequence[Subject],
        profiles: Mapping[str, Profiles],
        now: float,
    ) -> None:
        rule = Rule(policy.percentile, policy.headroom_percent, policy.history_seconds)
        self.kills = kills_of(replicas, now)
        self.peaks = {name: each.memory.peak for name, each in profiles.items()}
        self._found = {
            (name, resource): recommend(resource, each.of(resource), rule, now)
            for name, each in profiles.items()
            for resource in MEASURED
        }

    def aims(self, subject: Subject, limit_ranges: Sequence[Document]) -> Aims:
        aims, qos = {}, qos_class(subject, {})
        for resource in MEASURED:
            bounds = Bounds().narrowed(resource, limit_ranges)
            for each in subject.lasting:
                if found := self._found.get((each.name, resource)):
                    kill = self.kills.get(each.name) if resource == MEMORY else None
                    killed_at = kill.memory if kill else None
                    wanted = adjusted(
                        resource, subject.basis(each, resource), found, qos, killed_at
                    )
                    size = bounds.nearest(resource, wanted)
                    suffices = is_enough(resource, size, found, killed_at)
                    aims[each.name, resource] = Aim(size, found, suffices)
        return aims
