"""What a set of victims does that upstream's ranking cannot see."""

import math
from collections.abc import Collection
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import gang_of, is_leader
from scheduler.framework.overdraft import charged_for, overdrawn
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.gangs.membership import GangKey
from scheduler.model.groupings import DisruptionBudget
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.gangs.stakes import Stake
from scheduler.plugins.preemption.lineup import line_up
from scheduler.state.cluster import Cluster
from scheduler.state.mobility import is_stuck


class Candidate(NamedTuple):
    """A pod that may be evicted. One that is leaving anyway is not stuck and takes no budget."""

    pod: Pod
    guarded: bool  # as upstream marks it, supposing that all more important candidates go too
    staying: bool
    stuck: bool
    budgets: tuple[DisruptionBudget, ...]
    spare_of: tuple[GangKey, str] | None = None  # a gang and a role that can lose only so many
    ends: GangKey | str | None = None  # the gang that goes whole, or its own key as a mere leader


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


def whole(attempt: Attempt, stake: Stake, there: Collection[Candidate]) -> list[Candidate]:
    """All its pods. `there` are the candidates on the node."""
    cluster, marked = attempt.cluster, {each.pod.key for each in there if each.guarded}
    return [
        _member(cluster.pods.by_key[pod.key], cluster)._replace(
            guarded=pod.key in marked or pod.key in stake.overdrawn, ends=stake.breaks or pod.key
        )
        for pod in stake.pods
    ]


def _member(pod: Pod, cluster: Cluster) -> Candidate:
    return Candidate(pod, False, True, is_stuck(pod, cluster), charged_for(pod, cluster))


def victims_of(attempt: Attempt, plan: Plan) -> list[Candidate]:
    cluster = attempt.cluster
    there = {each.pod.key: each for each in candidates_on(attempt, cluster.nodes.row_of[plan.node])}
    victims = [there.get(pod.key) or _member(pod, cluster) for pod in plan.victims]
    for at, each in enumerate(victims if plan.jobs else ()):
        if (gang := gang_of(each.pod)) in plan.broken:
            victims[at] = each._replace(ends=gang)
        elif each.staying and is_leader(each.pod):
            victims[at] = each._replace(ends=each.pod.key)
    return victims


def plan_of(node: str, victims: Collection[Candidate]) -> Plan:
    ranked = sorted(victims, key=lambda each: importance(each.pod))
    guarded = {each.pod.key for each in victims if each.guarded}
    jobs = {each.ends for each in victims if each.ends}
    if broken := frozenset(job for job in jobs if isinstance(job, GangKey)):
        guarded |= overdrawn((each.pod, each.budgets) for each in ranked)
    return Plan(
        node,
        tuple(each.pod for each in ranked),
        len(guarded),
        leaving=frozenset(each.pod.key for each in victims if not each.staying),
        stuck=frozenset(each.pod.key for each in victims if each.stuck),
        broken=broken,
        jobs=len(jobs),
    )
