"""A pod whose bind is not yet sent can give up its room, which harms less than an eviction."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from scheduler.engine.pending import Pending
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Fits, NoRoom
from scheduler.framework.gangs.breaking import gang_of
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial

MAX_CONSIDERED = 512


def displacing(preemptor: Pending, plan: Plan, unbound: Iterable[Pod], now: float) -> Plan:
    """A plan that takes such pods first, if they are no more important than this one's victims."""
    decider, cluster = preemptor.decider, preemptor.decider.cluster
    no_higher = (pod for pod in unbound if pod.priority <= plan.victims[0].priority)
    if decider.heeds_gangs:
        no_higher = (pod for pod in no_higher if _goes_alone(pod, preemptor.pod, cluster))
    if not (waiting := list(islice(no_higher, MAX_CONSIDERED))):
        return plan
    with Trial(cluster) as trial:
        for pod in waiting:
            trial.remove(pod.key)
        decision = decider.decide(preemptor.pod, now)
    if isinstance(decision, Fits):
        rest = Plan(cluster.nodes.names[decision.row], ())
    elif isinstance(decision, NoRoom) and decision.plan is not None:
        rest = decision.plan
    else:
        return plan
    row = cluster.nodes.row_of[rest.node]
    there = sorted((pod for pod in waiting if cluster.pods.row_of[pod.key] == row), key=importance)
    victims = list(rest.victims)
    with decider.attempting(preemptor.pod, now) as attempt, Trial(cluster) as trial:
        for pod in (*victims, *there):
            trial.remove(pod.key)
        if not isinstance(attempt, Attempt) or not attempt.filtering.fits(row):
            return plan  # one on another node is in the way
        for pod in there:
            trial.place(pod, row)
            if not attempt.filtering.fits(row):
                trial.remove(pod.key)
                victims.append(pod)
    victims.sort(key=importance)
    return replace(rest, victims=tuple(victims)) if victims else plan


def _goes_alone(pod: Pod, preemptor: Pod, cluster: Cluster) -> bool:
    """A member of a gang that has bound others is left to the plan, which knows what it costs."""
    if pod.gang is None:
        return True
    roster = cluster.gangs.by_key.get(pod.gang.gang)
    return pod.gang.gang != gang_of(preemptor) and not (roster and roster.bound)
