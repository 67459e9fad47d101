"""What Berth promises, checked on the server's objects with the reference."""

import gc
from types import FunctionType, ModuleType

from scheduler.engine.pending import Pending
from scheduler.model.groupings import Namespace, Selecting
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from tests.reference.cluster import (
    condition,
    is_finished,
    is_terminating,
    key,
    nominated_node,
    priority,
)
from tests.reference.decision import decide
from tests.reference.requests import allocatable, requests

_NEVER_IGNORED = ("cpu", "memory", "ephemeral-storage")
# Not budgets: preemption keeps those of its last search until its next.
_OBJECTS = (Pod, Node, Pending, Namespace, Selecting)


def waiting_pods(cluster, config):
    served = {profile["schedulerName"] for profile in config["profiles"]}
    return [
        pod
        for pod in cluster.all("Pod")
        if pod["spec"]["schedulerName"] in served
        and not (pod["spec"].get("nodeName") or pod["spec"].get("schedulingGates"))
        and not (is_terminating(pod) or is_finished(pod))
    ]


def check_not_overfilled(cluster, bind):
    node = cluster.get("Node", bind.node)
    if node is None:
        return
    there = [requests(pod) for pod, host in cluster.placed() if host is node]
    asked, room = requests(cluster.get("Pod", bind.pod.key)), allocatable(node)
    assert len(there) <= room["pods"], f"{bind.node} is overfilled with pods"
    for resource in filter(asked.get, _NEVER_IGNORED):
        used = sum(each.get(resource, 0) for each in there)
        assert used <= room.get(resource, 0), f"{bind.node} is overfilled with {resource}"


def check_eviction(server, evict):
    victim, preemptor = _as_stored(server, evict.pod), _as_stored(server, evict.preemptor)
    assert priority(victim) < priority(preemptor), "a victim is not of lower priority"
    assert nominated_node(preemptor) == evict.node, "an eviction has no stored nomination"
    assert victim["spec"].get("nodeName") == evict.node, "a victim is on another node"


def check_at_rest(cluster, config):
    for pod in waiting_pods(cluster, config):
        right = decide(cluster, config, pod, max_orders=1)
        assert not right.feasible, f"{key(pod)} was left waiting, but fits"
        assert not right.evictions, f"{key(pod)} was left waiting, but could preempt"
        shown = condition(pod, "PodScheduled")
        assert shown.get("reason") == "Unschedulable", f"{key(pod)} shows no true reason: {shown}"
        assert shown["message"]
        assert not _has_stale_nomination(cluster, pod), f"{key(pod)} has a stale nomination"


def check_nothing_is_kept(engine):
    """For an engine that has seen every object deleted."""
    kept = [each for each in _reachable(engine) if type(each) in _OBJECTS]
    assert not kept, "a leak"
    cluster = engine.cluster
    assert not (cluster.nodes.row_of or cluster.nodes.images or cluster.evicting), "a leak"
    assert not (cluster.requested or cluster.nodes.allocatable), "a leak"
    assert engine.next_timer() is None
    assert engine.binds_are_settled
    assert not engine.is_writing


def _has_stale_nomination(cluster, pod):
    if not nominated_node(pod):
        return False
    node = cluster.get("Node", nominated_node(pod))
    if pod["spec"].get("preemptionPolicy") == "Never":  # whoever nominated it may be making room
        return node is None
    return not any(
        host is node and is_terminating(other) and priority(other) < priority(pod)
        for other, host in cluster.placed()
    )


def _as_stored(server, pod):
    versions = (obj for _, obj in reversed(server.changes))
    return next(obj for obj in versions if obj["metadata"]["resourceVersion"] == pod.version)


def _reachable(root):
    found, unvisited = {}, [root]
    while unvisited:
        each = unvisited.pop()
        if id(each) not in found and not isinstance(each, type | ModuleType | FunctionType):
            found[id(each)] = each
            unvisited += gc.get_referents(each)
    return found.values()
