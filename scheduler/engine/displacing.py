"""A pod whose bind is not yet sent can give up its room, which harms less than an eviction."""

from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import replace
from itertools import islice

from scheduler.engine.pending import Pending
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Fits, NoRoom
from scheduler.framework.gangs.breaking import gang_of, half_evicted
from scheduler.framework.post_filter import Plan, importance
from scheduler.framework.queues.rights import ANY_PRIORITY
from scheduler.framework.queues.toll import Assessor
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.queues.lodging import address_of
from scheduler.state.trial import Trial

MAX_CONSIDERED = 512
_NODES_TRIED = 4  # a queue may spare each of a node's pods, but not all of them


def displacing(preemptor: Pending, plan: Plan, unbound: Iterable[Pod], now: float) -> Plan:
    """A plan that takes such pods first, if they are no more important than this one's victims."""
    decider, cluster = preemptor.decider, preemptor.decider.cluster
    if plan.broken and half_evicted(plan.victims, ANY_PRIORITY, cluster):
        return plan  # or the rest of that gang would run on for nothing
    waiting = displaceable(preemptor, plan, unbound, now)
    keys = {pod.key for pod in waiting}
    for _ in range(_NODES_TRIED):
        if not waiting or (rest := _plan_without(waiting, preemptor, now)) is None:
            break
        with decider.attempting(preemptor.pod, now) as attempt:
            if isinstance(attempt, Attempt) and (gentler := _taking(waiting, rest, attempt)):
                if attempt.rights is None:
                    return gentler
                allowed = _within_rights(gentler, keys, attempt, decider)
                if allowed and _harm(allowed, keys) < _harm(plan, keys):
                    return allowed
        row = cluster.nodes.row_of[rest.node]
        elsewhere = [pod for pod in waiting if cluster.pods.row_of[pod.key] != row]
        waiting = elsewhere if len(elsewhere) < len(waiting) else []
    return plan


def displaceable(preemptor: Pending, plan: Plan, unbound: Iterable[Pod], now: float) -> list[Pod]:
    """Those that could each stand in for the plan's victims."""
    decider, cluster = preemptor.decider, preemptor.decider.cluster
    unbound = (pod for pod in unbound if pod.priority <= plan.victims[0].priority)
    if decider.heeds_gangs:
        unbound = (pod for pod in unbound if _goes_alone(pod, preemptor.pod, cluster))
    if decider.heeds_queues and cluster.shares.is_active:
        if not (unbound := list(unbound)):
            return []
        with decider.attempting(preemptor.pod, now) as attempt:
            if isinstance(attempt, Attempt) and attempt.rights:
                assessor = Assessor(attempt, attempt.rights)
                return list(islice(_no_dearer(unbound, plan, assessor), MAX_CONSIDERED))
    return list(islice(unbound, MAX_CONSIDERED))


def _no_dearer(unbound: Iterable[Pod], plan: Plan, assessor: Assessor) -> Iterator[Pod]:
    """Among queues, priority alone does not say who may go, nor what that costs."""
    dearest, asked = plan.cost().top_priority, [name for name, _ in assessor.rights.asked]
    verdicts: dict[Hashable, bool] = {}  # for a whole gang, or for pods that are alike
    for pod in unbound:
        sort = gang_of(pod) or (address_of(pod), pod.requests, pod.priority, *pod.labels.items())
        if sort not in verdicts:
            toll = assessor.toll([pod], asked)
            verdicts[sort] = toll is not None and toll.rank[1] <= dearest
        if verdicts[sort]:
            yield pod


def _plan_without(waiting: list[Pod], preemptor: Pending, now: float) -> Plan | None:
    decider = preemptor.decider
    with Trial(decider.cluster) as trial:
        for pod in waiting:
            trial.remove(pod.key)
        decision = decider.decide(preemptor.pod, now)
    if isinstance(decision, Fits):
        return Plan(decider.cluster.nodes.names[decision.row], ())
    return decision.plan if isinstance(decision, NoRoom) else None


def _taking(waiting: list[Pod], rest: Plan, attempt: Attempt) -> Plan | None:
    """`rest`, with those that are in its way: on its node, or in a queue that is full."""
    cluster, row = attempt.cluster, attempt.cluster.nodes.row_of[rest.node]
    full = {each.share for each in attempt.excesses()}

    def is_near(pod: Pod) -> bool:
        return cluster.pods.row_of[pod.key] == row or cluster.shares.is_charged_to_any(pod, full)

    near, victims = sorted(filter(is_near, waiting), key=importance), list(rest.victims)
    rows = [cluster.pods.row_of[pod.key] for pod in near]
    with Trial(cluster) as trial:
        for pod in (*victims, *near):
            trial.remove(pod.key)
        if not attempt.filtering.fits(row):
            return None  # one on another node is in the way
        for pod, its_row in zip(near, rows, strict=True):
            trial.place(pod, its_row)
            if not attempt.filtering.fits(row):
                trial.remove(pod.key)
                victims.append(pod)
    return replace(rest, victims=tuple(sorted(victims, key=importance))) if victims else None


def _within_rights(
    gentler: Plan, waiting: Set[str], attempt: Attempt, decider: Decider
) -> Plan | None:
    """Found again, since the queues used less while the waiting pods were left out."""
    row = attempt.cluster.nodes.row_of[gentler.node]
    doomed = {pod.key for pod in gentler.victims} & waiting
    evicting = decider.profile.evicting
    found = evicting.make_room_on(attempt, row, doomed) if evicting and doomed else None
    return found if found and found.broken >= gentler.broken else None


def _harm(plan: Plan, waiting: Set[str]) -> tuple[float, ...]:
    others = tuple(pod for pod in plan.victims if pod.key not in waiting)
    if not others:
        return ()
    cost = replace(plan, victims=others).cost()
    return cost.budgets_broken, cost.top_priority, cost.priority_sum, cost.evictions


def _goes_alone(pod: Pod, preemptor: Pod, cluster: Cluster) -> bool:
    """A member of a gang that has bound others is left to the plan, which knows what it costs."""
    if pod.gang is None:
        return True
    roster = cluster.gangs.by_key.get(pod.gang.gang)
    return pod.gang.gang != gang_of(preemptor) and not (roster and roster.bound)
