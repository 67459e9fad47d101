"""What Berth promises, checked on the server's objects with the reference."""

import gc
import re
from types import FunctionType, ModuleType

from scheduler.engine.pending import Pending
from scheduler.model.devices.claims import ResourceClaim
from scheduler.model.groupings import Namespace, Selecting
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.storage import Volume, VolumeClaim
from tests.reference import allocator, device_claims, volume_claims
from tests.reference.cluster import (
    condition,
    dig,
    is_finished,
    is_terminating,
    key,
    namespace,
    nominated_node,
    priority,
)
from tests.reference.decision import decide
from tests.reference.requests import allocatable, requests

_CRASH = re.compile(r"\b[A-Z]\w*(Error|Exception): ")
_NEVER_IGNORED = ("cpu", "memory", "ephemeral-storage")
# Not budgets: preemption keeps those of its last search until its next.
_OBJECTS = (Pod, Node, Pending, Namespace, Selecting, Volume, VolumeClaim, ResourceClaim)


def waiting_pods(cluster, config):
    served = {profile["schedulerName"] for profile in config["profiles"]}
    return [
        pod
        for pod in cluster.all("Pod")
        if pod["spec"]["schedulerName"] in served
        and not (pod["spec"].get("nodeName") or pod["spec"].get("schedulingGates"))
        and not (is_terminating(pod) or is_finished(pod))
    ]


def check_nothing_crashed(action):
    text = getattr(action, "message", "") or getattr(action, "note", "")
    assert not _CRASH.search(text), f"a plugin crashed: {text}"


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


def check_volume_is_not_taken(before, after):
    def holder(volume):
        return [dig(volume, "spec", "claimRef", part) for part in ("namespace", "name")]

    if "claimRef" in before["spec"]:
        assert holder(after) == holder(before), "a volume is given twice"


def check_devices_are_given_once(cluster):
    held = allocator.held_devices(cluster)
    assert len(held) == len(set(held)), "a device is given twice"


def check_claims_were_ready(server, bind):
    """Somebody may have changed them since, without Berth having seen it yet."""
    pod = _as_stored(server, bind.pod)

    def versions(kind, claim_key):
        return (obj for _, obj in server.changes if (obj["kind"], key(obj)) == (kind, claim_key))

    for claim_name in volume_claims.claim_names(pod):
        past = versions("PersistentVolumeClaim", f"{namespace(pod)}/{claim_name}")
        assert any(map(volume_claims.is_bound, past)), f"{key(pod)} is bound before its volume"
    for claim_key in device_claims.claim_keys(pod):
        assert any(
            device_claims.allocation(claim) is not None
            and pod["metadata"]["uid"] in device_claims.consumers(claim)
            for claim in versions("ResourceClaim", claim_key)
        ), f"{key(pod)} is bound before its devices are reserved"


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
        assert not right.releasable, f"{key(pod)} was left waiting, but could release a claim"
        shown = condition(pod, "PodScheduled")
        # A change that can only turn a refusal into an error need not wake the pod.
        reasons = ["Unschedulable", *["SchedulerError"] * right.failed]
        assert shown.get("reason") in reasons, f"{key(pod)} shows no true reason: {shown}"
        assert shown["message"]
        assert not _has_stale_nomination(cluster, pod), f"{key(pod)} has a stale nomination"


def check_nothing_is_kept(engine):
    """For an engine that has seen every object deleted."""
    kept = [each for each in reachable(engine) if type(each) in _OBJECTS]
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


def reachable(root):
    found, unvisited = {}, [root]
    while unvisited:
        each = unvisited.pop()
        if id(each) not in found and not isinstance(each, type | ModuleType | FunctionType):
            found[id(each)] = each
            unvisited += gc.get_referents(each)
    return found.values()
