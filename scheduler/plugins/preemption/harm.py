"""What a set of victims does that upstream's ranking cannot see."""

import math
from collections.abc import Collection
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.groupings import DisruptionBudget
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.lineup import line_up
from scheduler.state.mobility import is_stuck


class Candidate(NamedTuple):
    """A pod that may be evicted. One that is leaving anyway is not stuck and takes no budget."""

    pod: Pod
    guarded: bool  # as upstream marks it, supposing that all more important candidates go too
    staying: bool
    stuck: bool
    budgets: tuple[DisruptionBudget, ...]


class Harm(NamedTuple):
    evictions: float
    budgets_overdrawn: float
    overdraft: float  # evictions beyond what budgets allow, summed over the budgets

    @classmethod
    def of(cls, victims: Collection[Candidate]) -> "Harm":
        left: dict[str, int] = {}
        for victim in victims:
            for budget in victim.budgets:
                left[budget.key] = left.get(budget.key, max(budget.disruptions_allowed, 0)) - 1
        over = [-each for each in left.values() if each < 0]
        return cls(sum(victim.staying for victim in victims), len(over), sum(over))

    @classmethod
    def allowed_by(cls, upstreams: Collection[Candidate]) -> "Harm":
        """The most that a set may do to replace this one."""
        harm = cls.of(upstreams)
        # With none leaving, the ranking counts evictions rightly, and may trade them for a budget.
        return harm._replace(evictions=math.inf) if harm.evictions == len(upstreams) else harm

    def exceeds(self, limit: "Harm") -> bool:
        return any(mine > most for mine, most in zip(self, limit, strict=True))


UNLIMITED = Harm(math.inf, math.inf, math.inf)


def candidates_on(attempt: Attempt, row: int) -> list[Candidate]:
    cluster, limit = attempt.cluster, attempt.evicts_below
    found = []
    for pod, guarded_above, budgets in line_up(cluster, row):
        if pod.priority >= limit:
            continue
        if pod.terminating or pod.key in cluster.evicting:
            found.append(Candidate(pod, guarded_above < limit, False, False, ()))
        else:
            stuck = is_stuck(pod, cluster)
            found.append(Candidate(pod, guarded_above < limit, True, stuck, budgets))
    return found


def victims_of(attempt: Attempt, plan: Plan) -> list[Candidate]:
    keys, row = {pod.key for pod in plan.victims}, attempt.cluster.nodes.row_of[plan.node]
    return [each for each in candidates_on(attempt, row) if each.pod.key in keys]


def plan_of(node: str, victims: Collection[Candidate]) -> Plan:
    return Plan(
        node,
        tuple(sorted((each.pod for each in victims), key=importance)),
        sum(each.guarded for each in victims),
        leaving=frozenset(each.pod.key for each in victims if not each.staying),
        stuck=frozenset(each.pod.key for each in victims if each.stuck),
    )
