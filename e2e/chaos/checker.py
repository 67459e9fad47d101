"""Judges a history of pods by the load's rules. It shares no code with any scheduler."""

from collections import Counter
from functools import cache
from typing import NamedTuple

OVERFILLED, RULE_BROKEN, STRANDED, NEEDLESS, PAST_CAP, UNSHIELDED, WRONG_LEVEL = KINDS = (
    "node overfilled",
    "hard rule broken",
    "pod left pending that fits",
    "eviction without cause",
    "bind past a queue's max",
    "eviction within a guarantee",
    "wrong locality level",
)
# One queue is guaranteed its max, so it never borrows. The other has no guarantee.
GUARANTEED, BORROWING = "owner", "guest"
CAPS = {GUARANTEED: 4000, BORROWING: 6000}


class Violation(NamedTuple):
    kind: str
    detail: str


class Pod(NamedTuple):
    name: str
    node: str | None
    nominated: str | None
    priority: int
    millicores: int
    app: str
    shuns: str | None  # an app, by host
    zone: str | None
    port: int | None
    tolerates: bool
    evicted: bool
    gang: str | None
    queue: str | None
    near: str | None  # a node
    level: str | None

    @classmethod
    def of(cls, pod):
        meta, spec, [container] = pod["metadata"], pod["spec"], pod["spec"]["containers"]
        cpu = container["resources"]["requests"]["cpu"]
        terms = spec.get("affinity", {}).get("podAntiAffinity", {})
        terms = terms.get("requiredDuringSchedulingIgnoredDuringExecution", [])
        says = meta.get("annotations", {})
        return cls(
            name=meta["name"],
            node=spec.get("nodeName"),
            nominated=pod.get("status", {}).get("nominatedNodeName"),
            priority=spec.get("priority", 0),
            millicores=int(cpu[:-1]) if cpu.endswith("m") else 1000 * int(cpu),
            app=meta["labels"]["app"],
            shuns=next((term["labelSelector"]["matchLabels"]["app"] for term in terms), None),
            zone=spec.get("nodeSelector", {}).get("zone"),
            port=next((port["hostPort"] for port in container.get("ports", [])), None),
            tolerates=any(each.get("key") == "reserved" for each in spec.get("tolerations", [])),
            # The load deletes with no grace period, and a scheduler with the pod's own.
            evicted=meta.get("deletionGracePeriodSeconds", 0) > 0,
            gang=says.get("berth.dev/gang"),
            queue=meta["labels"].get("berth.dev/queue"),
            near=says.get("berth.dev/near-nodes"),
            level=says.get("berth.dev/locality-level"),
        )


class Node(NamedTuple):
    name: str
    millicores: int
    zone: str
    tainted: bool


def objections(pod, node, neighbours):
    if pod.millicores + sum(each.millicores for each in neighbours) > node.millicores:
        yield OVERFILLED, "CPU"
    if pod.zone not in (None, node.zone):
        yield RULE_BROKEN, "node selector"
    if node.tainted and not pod.tolerates:
        yield RULE_BROKEN, "taint"
    if any(pod.shuns == each.app or each.shuns == pod.app for each in neighbours):
        yield RULE_BROKEN, "anti-affinity"
    if pod.port and any(each.port == pod.port for each in neighbours):
        yield RULE_BROKEN, "host port"


def _fits(pod, node, neighbours):
    return not any(objections(pod, node, neighbours))


def _reclaims(pod, victim):
    return (pod.queue, victim.queue) == (GUARANTEED, BORROWING)


def _may_evict(pod, victim):
    return _reclaims(pod, victim) or (victim.priority < pod.priority and victim.queue != GUARANTEED)


def _may_go_before(other, pod):
    return other.priority >= pod.priority or other.queue == GUARANTEED


def _passes_cap(pod, pods):
    placed = (each for each in pods.values() if each.node and each.queue == pod.queue)
    return pod.queue and pod.millicores + sum(p.millicores for p in placed) > CAPS[pod.queue]


def _level(pod, nodes):
    if pod.near in (None, pod.node):
        return pod.near and "nodes"
    return "rack" if nodes[pod.near].zone == nodes[pod.node].zone else "anywhere"


def _faults_of_bind(pod, nodes, others):
    neighbours = [each for each in others.values() if each.node == pod.node]
    yield from objections(pod, nodes[pod.node], neighbours)
    if _passes_cap(pod, others):
        yield PAST_CAP, pod.queue
    if pod.level != _level(pod, nodes):
        yield WRONG_LEVEL, pod.level


def _around(pod, node, pods):
    """Those on the node, and those nominated to it whose room counts against this pod."""
    return [
        each
        for each in pods.values()
        if each.name != pod.name
        and (each.node or (_may_go_before(each, pod) and each.nominated)) == node.name
    ]


def _could_preempt_on(pod, node, pods):
    staying = [each for each in _around(pod, node, pods) if not _may_evict(pod, each)]
    return _fits(pod, node, staying)


def stranded(nodes, pods, allows):
    """Waiting pods that fit, as things are or by preempting, where their claims allow."""
    return [
        Violation(STRANDED, pod.name)
        for pod in pods.values()
        if not (pod.node or pod.gang or _passes_cap(pod, pods))
        and any(
            allows(pod.name, node.name) and _could_preempt_on(pod, node, pods) for node in nodes
        )
    ]


def check(nodes, changes, allows=lambda pod, node: True):
    """The violations, and counts of what happened. The last state must be one at rest."""
    by_name = {node.name: node for node in nodes}
    states, evictions, violations, counts = [{}], [], [], Counter()
    for name, stored in changes:
        before, state = states[-1].get(name), dict(states[-1])
        state.pop(name, None)
        if stored is not None:
            pod = Pod.of(stored)
            if pod.node and not (before and before.node):
                counts["binds"] += 1
                counts["near binds"] += pod.node == pod.near
                for kind, rule in _faults_of_bind(pod, by_name, state):
                    violations.append(Violation(kind, f"{name} on {pod.node}: {rule}"))
            if pod.evicted and not (pod.gang or (before and before.evicted)):
                evictions.append((len(states), pod))
            state[name] = pod
        states.append(state)
    counts["evictions"] = len(evictions)
    counts["reclaims"] = sum(
        any(
            _reclaims(p, victim) and p.nominated == victim.node for p in states[moment - 1].values()
        )
        for moment, victim in evictions
    )
    victims_of = _attribute(evictions, states)
    for moment, victim in evictions:
        # A scheduler's view lags and its writes are delayed, so any moment of the victim's counts.
        lifetime = (state for state in reversed(states[:moment]) if victim.name in state)
        if victim.queue == GUARANTEED:
            violations.append(Violation(UNSHIELDED, f"{victim.name} on {victim.node}"))
        elif not any(_has_cause(victim, state, by_name, victims_of) for state in lifetime):
            violations.append(Violation(NEEDLESS, f"{victim.name} on {victim.node}"))
    return violations + stranded(nodes, states[-1], allows), counts


def _attribute(evictions, states):
    """For each nomination that was ever made, the victims that can only have been for it."""
    victims_of = {(pod.name, pod.nominated): set() for state in states for pod in state.values()}
    for moment, victim in evictions:
        known = {name for state in states[:moment] if victim.name in state for name in state}
        claims = [claim for name in known if (claim := (name, victim.node)) in victims_of]
        if len(claims) == 1:
            victims_of[claims[0]].add(victim.name)
    return victims_of


def _has_cause(victim, state, nodes, victims_of):
    """A pod that may evict it was nominated to its node, has no other room, and needs its."""
    node, waiting = nodes[victim.node], [each for each in state.values() if not each.node]
    for pod in waiting:
        victims = victims_of.get((pod.name, node.name))
        if victims is None or not _may_evict(pod, victim):
            continue
        # The scheduler may have set room aside for these, with binds that are yet to land.
        rivals = [each for each in waiting if each is not pod and _may_go_before(each, pod)]
        rooms = [(each, _around(pod, each, state)) for each in nodes.values()]
        staying = [each for each in _around(pod, node, state) if each.name not in victims]
        if (
            _could_preempt_on(pod, node, state)
            and not _fits(pod, node, {*staying, *rivals, state[victim.name]})
            and _can_shut_out(pod, rooms, rivals)
        ):
            return True
    return False


def _can_shut_out(pod, rooms, rivals):
    """Whether the rivals can be placed so that the pod fits nowhere.

    Room may be reserved for a member of a gang where that does not fit yet.
    """
    open_rooms = [room for room in rooms if _fits(pod, *room)]

    @cache
    def closes_from(at, added, left):
        if at == len(open_rooms):
            return True
        node, there = open_rooms[at]
        if not _fits(pod, node, [*there, *added]):
            return closes_from(at + 1, frozenset(), left)
        return any(
            closes_from(at, added | {rival}, left - {rival})
            for rival in left
            if rival.gang or _fits(rival, node, [*there, *added])
        )

    return closes_from(0, frozenset(), frozenset(rivals))
