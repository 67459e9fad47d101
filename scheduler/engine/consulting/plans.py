"""Preemption plans on their way to an extender and back. It sees one node of each."""

from dataclasses import replace

from scheduler.framework.attempt import Attempt
from scheduler.framework.extenders import Approved
from scheduler.framework.gangs.breaking import broken_by, gang_of, with_all_of
from scheduler.framework.post_filter import Plan, importance
from scheduler.framework.queues.toll import is_within_rights
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial


def on_its_node(plan: Plan, cluster: Cluster) -> Plan:
    if not plan.broken:
        return plan
    there = cluster.pods.by_row[cluster.nodes.row_of[plan.node]]
    victims = tuple(pod for pod in plan.victims if pod.key in there)
    return replace(plan, victims=victims, broken=frozenset())


def amended(plans: list[Plan], reply: Approved, cluster: Cluster) -> list[Plan]:
    """Those that the extender kept, with the victims that it named."""
    kept = []
    for plan in plans:
        if (named := reply.victims.get(plan.node)) is not None:
            residents = cluster.pods.on(cluster.nodes.row_of.get(plan.node, -1))
            victims = sorted((p for p in residents if p.uid in named.uids), key=importance)
            if victims:
                broken = named.budgets_broken
                kept.append(replace(plan, victims=tuple(victims), budgets_broken=broken))
    return kept


def with_gangs(attempt: Attempt, plan: Plan) -> Plan | None:
    """With the members on other nodes. None if the extender kept one that would have to go."""
    cluster, own = attempt.cluster, gang_of(attempt.pod)
    whole = with_all_of(broken_by(plan.victims, cluster), plan, cluster)
    row, named = cluster.nodes.row_of.get(plan.node), {pod.key for pod in plan.victims}
    is_forbidden = any(
        (own and gang_of(pod) == own)
        or (pod.key not in named and cluster.pods.row_of[pod.key] == row)
        for pod in whole.victims
    )
    return None if is_forbidden else whole


def makes_room(attempt: Attempt, plan: Plan) -> bool:
    """An extender may have named other victims, and is not trusted with them."""
    cluster = attempt.cluster
    if cluster.node(plan.node) is None or not is_within_rights(attempt, plan):
        return False
    with Trial(cluster) as trial:
        for victim in plan.victims:
            trial.remove(victim.key)
        return attempt.filtering.fits(cluster.nodes.row_of[plan.node])
