"""What one look at a policy's pods has found, as its status."""

from collections import Counter
from dataclasses import dataclass, field

from scheduler.model.resize_policy import ResizePolicy
from scheduler.model.sizes import as_resources
from scheduler.model.workload import WorkloadKey
from scheduler.operators.conditions import State, Status, conditions_of
from scheduler.operators.resizing.aiming import Aim
from scheduler.operators.resizing.skips import Skip

MAX_RECOMMENDATIONS = 100
_MAX_MESSAGE = 1000

Recommended = dict[str, dict[str, Aim]]  # by container, then by resource


@dataclass
class Report:
    ready: State = "True", "Evaluated", ""
    applying: State = "Unknown", "NotReady", ""
    pods: int = 0
    resized: int = 0
    recommended: dict[WorkloadKey, Recommended] = field(default_factory=dict)
    skipped: dict[str, Skip] = field(default_factory=dict)  # by the pod's name

    def status(self, policy: ResizePolicy, usage: State, now: float) -> Status:
        states = {"Ready": self.ready, "UsageAvailable": usage, "Applying": self.applying}
        states = {name: (*state[:2], state[2][:_MAX_MESSAGE]) for name, state in states.items()}
        status = {
            "observedGeneration": policy.generation,
            "conditions": conditions_of(states, policy.generation, policy.status, now),
        }
        if self.ready[0] != "True":  # zeros would read as "all restored"
            return status | dict.fromkeys(("pods", "resized", "recommendations", "skipped"))
        return status | {
            "pods": self.pods,
            "resized": self.resized,
            "recommendations": self._recommendations()[:MAX_RECOMMENDATIONS],
            "skipped": self._skipped(),
        }

    def _recommendations(self) -> list[Status]:
        return [
            {
                "workload": f"{workload.kind}/{workload.name}",
                "container": container,
                **as_resources({r: each.size for r, each in found.items()}),
                "confidence": min(found.values(), key=_history).basis.confidence.value,
            }
            for workload, containers in sorted(self.recommended.items())
            for container, found in sorted(containers.items())
            if found
        ]

    def _skipped(self) -> list[Status]:
        """One entry for each reason, of which there are few."""
        counts = Counter(skip.reason for skip in self.skipped.values())
        first = {s.reason: (pod, s) for pod, s in sorted(self.skipped.items(), reverse=True)}
        return [
            {
                "reason": reason,
                "pods": counts[reason],
                "example": pod,
                "message": skip.message[:_MAX_MESSAGE],
            }
            for reason, (pod, skip) in sorted(first.items())
        ]


def _history(aim: Aim) -> float:
    return aim.basis.evidence.covered_seconds
