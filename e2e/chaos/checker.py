"""Judges a history of pods by the load's rules. It shares no code with any scheduler."""

from collections import Counter
from typing import NamedTuple

OVERFILLED, RULE_BROKEN, STRANDED, NEEDLESS = KINDS = (
    "node overfilled",
    "hard rule broken",
    "pod left pending that fits",
    "eviction without cause",
)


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

    @classmethod
    def of(cls, pod):
        meta, spec, [container] = pod["metadata"], pod["spec"], pod["spec"]["containers"]
        cpu = container["resources"]["requests"]["cpu"]
        terms = spec.get("affinity", {}).get("podAntiAffinity", {})
        terms = terms.get("requiredDuringSchedulingIgnoredDuringExecution", [])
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


def fits_somewhere(pod, nodes, pods, binds_sent=()):
    """Room that is promised to a waiting pod of at least its priority is taken."""

    def is_on(other, node):
        if other.node or other.priority < pod.priority:
            return other.node == node.name
        return other.nominated == node.name or (other.name, node.name) in binds_sent

    others = [each for each in pods.values() if each.name != pod.name]
    return any(
        not any(objections(pod, node, [each for each in others if is_on(each, node)]))
        for node in nodes
    )


def stranded(nodes, pods):
    waiting = (pod for pod in pods.values() if not pod.node)
    return [Violation(STRANDED, pod.name) for pod in waiting if fits_somewhere(pod, nodes, pods)]


def check(nodes, changes, binds_sent=()):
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
                neighbours = [each for each in state.values() if each.node == pod.node]
                for kind, rule in objections(pod, by_name[pod.node], neighbours):
                    violations.append(Violation(kind, f"{name} on {pod.node}: {rule}"))
            if pod.evicted and not (before and before.evicted):
                evictions.append((len(states), pod))
            state[name] = pod
        states.append(state)
    counts["evictions"] = len(evictions)
    nominations = {(pod.name, pod.nominated) for state in states for pod in state.values()}
    for moment, victim in evictions:
        if not _had_cause(victim, states[:moment], nodes, nominations, binds_sent):
            violations.append(Violation(NEEDLESS, f"{victim.name} on {victim.node}"))
    return violations + stranded(nodes, states[-1]), counts


def _had_cause(victim, states, nodes, nominations, binds_sent):
    """While the victim lived, a higher pod that was nominated to its node fitted nowhere.

    A scheduler's view lags, so any such moment counts, not only that of the eviction.
    """
    for state in reversed(states):
        if victim.name not in state:
            return False
        for pod in state.values():
            is_preemptor = (pod.name, victim.node) in nominations and pod.priority > victim.priority
            if is_preemptor and not pod.node and not fits_somewhere(pod, nodes, state, binds_sent):
                return True
    return False
