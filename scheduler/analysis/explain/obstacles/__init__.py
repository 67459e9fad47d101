"""Every rule that each node fails. The filters say which nodes; the files here say why."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.obstacles import (
    claims,
    gangs,
    groups,
    load,
    node_affinity,
    pod_affinity,
    pools,
    ports,
    queues,
    resources,
    spread,
    taints,
)
from scheduler.analysis.explain.obstacles.obstacle import Detail, Obstacle, Refusing, Weight
from scheduler.framework.attempt import Attempt
from scheduler.framework.diagnosis import Refusal
from scheduler.framework.guard.plugin import GuardedPlugin
from scheduler.plugins.node_affinity import ENFORCED
from scheduler.state.arrays import Ints, Mask

# Any other filter, a user's included, is reported by its own reasons.
_ADVISERS: dict[str, Callable[[Refusing], Iterable[Obstacle]]] = {
    "NodeUnschedulable": taints.cordons,
    "TaintToleration": taints.obstacles,
    "NodeAffinity": node_affinity.obstacles,
    "NodePorts": ports.obstacles,
    "NodeResourcesFit": resources.obstacles,
    "VolumeRestrictions": claims.sharing,
    "NodeVolumeLimits": claims.obstacles,
    "VolumeBinding": claims.obstacles,
    "VolumeZone": claims.obstacles,
    "PodTopologySpread": spread.obstacles,
    "InterPodAffinity": pod_affinity.obstacles,
    "DynamicResources": claims.obstacles,
    "TenantPools": pools.confinement,
    "PodCaps": pools.caps,
    "MaxPerNode": groups.obstacles,
    "Gangs": gangs.obstacles,
    "Queues": queues.obstacles,
    "LoadAware": load.obstacles,
}


def find_obstacles(case: Case, attempt: Attempt) -> list[Obstacle]:
    """They read the cluster as it is, so they are of use only while the attempt is open."""
    by_name: dict[str, Obstacle] = {}
    asked = case.asked_rows()
    for runner, key in attempt.filtering.filters:
        refusals = [each for each in attempt.diagnosis.every if each.runner is runner]
        refusing = Refusing(case, attempt, runner.plugin, key)
        for found in _obstacles_of(refusing, refusals) if refusals else ():
            earlier = by_name.get(found.name)
            if (rows := found.rows & asked).any():
                rows = rows if earlier is None else rows | earlier.rows
                by_name[found.name] = replace(earlier or found, rows=rows)
    return list(by_name.values())


def _obstacles_of(refusing: Refusing, refusals: list[Refusal]) -> Iterator[Obstacle]:
    is_users = isinstance(refusing.plugin, GuardedPlugin)  # it may have an optional plugin's name
    adviser = None if is_users else _ADVISERS.get(refusing.plugin.name)
    explained = refusals[0].rows & False
    for obstacle in adviser(refusing) if adviser else ():
        explained |= obstacle.rows
        yield obstacle
    for refusal in refusals:
        rows = refusal.rows if refusal.reason == ENFORCED else refusal.rows & ~explained
        yield _as_refused(refusing, refusal, rows)


def _as_refused(refusing: Refusing, refusal: Refusal, rows: Mask) -> Obstacle:
    """Also what a filter refuses only because of the pods that are nominated to a node."""
    reason, cluster = refusal.reason, refusing.cluster
    priority = refusing.attempt.filtering.priority

    def detail(among: Ints) -> Detail:
        holders = [pod for row in among.tolist() for pod in cluster.holds.against(priority, row)]
        minded = [pod.key for pod in holders if refusing.plugin.minds(refusal.key, pod, cluster)]
        if minded:
            return Detail(f"by {refusing.plugin.name}, counting the pods nominated there", minded)
        return Detail(f"by {refusing.plugin.name}")

    return Obstacle(
        refusing.plugin.name,
        reason.text.removeprefix("node(s) "),
        rows,
        Weight.OCCUPIED if reason.evicting_helps else Weight.RULE,
        detail,
        spares_new_nodes=reason.evicting_helps,
    )
