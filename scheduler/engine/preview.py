"""What would happen to a pod now, in full and by node name."""

from dataclasses import dataclass, field

import numpy as np

from scheduler.framework.decider import Decider, Fits, NoRoom
from scheduler.framework.post_filter import Plan
from scheduler.framework.reservation import Edit
from scheduler.model.pod import Pod


@dataclass(frozen=True)
class Preview:
    node: str | None = None
    feasible: list[str] = field(default_factory=list)  # only the nominated node, if that fits
    scores: dict[str, dict[str, int]] = field(default_factory=dict)  # weighted, by plugin and node
    message: str = ""
    plan: Plan | None = None
    edits: tuple[Edit, ...] = ()  # what it would reserve on the node, or else release


def preview(decider: Decider, pod: Pod, now: float) -> Preview:
    decision = decider.decide(pod, now)
    if not isinstance(decision, Fits):
        if isinstance(decision, NoRoom):
            return Preview(message=decision.message, plan=decision.plan, edits=decision.releases)
        return Preview(message=decision.message)
    attempt, rows = decision.attempt, decision.feasible
    names = attempt.cluster.nodes.names
    feasible = [names[row] for row in rows]
    scores = {
        runner.plugin.name: dict(
            zip(feasible, np.broadcast_to(weighted, len(rows)).tolist(), strict=True)
        )
        for runner, weighted in (attempt.weighted_scores(rows) if len(rows) > 1 else ())
    }
    edits = tuple(edit for _, each in decider.reserve(pod, decision.row) for edit in each.edits)
    return Preview(names[decision.row], feasible, scores, edits=edits)
