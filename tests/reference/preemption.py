"""DefaultPreemption: a trial on every node, under every order that equal pods could take."""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, groupby, islice, permutations, product

from tests.reference import matching, plugins
from tests.reference.cluster import (
    condition,
    dig,
    is_terminating,
    key,
    labels,
    name,
    namespace,
    nominated_node,
    priority,
)


@dataclass(frozen=True)
class Eviction:
    victims: frozenset[str]
    cost: tuple  # the lowest wins

    @classmethod
    def of(cls, victims, budget_violations):
        top = max(map(priority, victims))
        cost = (
            budget_violations,
            top,
            sum(priority(pod) + 2**31 for pod in victims),
            len(victims),
            -min(_start_time(pod) for pod in victims if priority(pod) == top),
        )
        return cls(frozenset(map(key, victims)), cost)


def evictions(attempt, refusals, max_orders=None):
    """{node name: the evictions that would make room there}; several only if pods tie."""
    if not attempt.profile.runs("DefaultPreemption") or not _is_eligible(attempt, refusals):
        return {}
    found = {
        name(node): _evictions_on(attempt, node, max_orders)
        for node in attempt.nodes
        if refusals[name(node)].evicting_helps
    }
    return {node: options for node, options in found.items() if options}


def _is_eligible(attempt, refusals):
    pod = attempt.pod
    if pod["spec"].get("preemptionPolicy") == "Never":
        return False
    node = attempt.cluster.get("Node", nominated_node(pod))
    if node is None or not refusals[name(node)].evicting_helps:
        return True
    return not any(
        priority(other) < priority(pod) and _is_being_preempted(other)
        for other in attempt.pods_on(node)
    )


def _is_being_preempted(pod):
    mark = condition(pod, "DisruptionTarget")
    marked = (mark.get("status"), mark.get("reason")) == ("True", "PreemptionByScheduler")
    return marked and is_terminating(pod)


def _evictions_on(attempt, node, max_orders):
    lower = [pod for pod in attempt.pods_on(node) if priority(pod) < priority(attempt.pod)]
    if not lower or plugins.refusal(attempt.without(lower, node), node):
        return set()
    known = {}

    def fits_without(pods):
        keys = frozenset(map(key, pods))
        if keys not in known:
            known[keys] = not plugins.refusal(attempt.without(pods, node), node)
        return known[keys]

    options = set()
    for order in islice(_orders_of_importance(lower), max_orders):
        protected = _over_budget(attempt.cluster, order)
        victims = order
        for pod in sorted(order, key=lambda pod: key(pod) not in protected):
            others = [victim for victim in victims if victim is not pod]
            if fits_without(others):
                victims = others
        options.add(Eviction.of(victims, sum(key(pod) in protected for pod in victims)))
    return options


def _orders_of_importance(pods):
    def rank(pod):
        return -priority(pod), _start_time(pod)

    ties = [list(group) for _, group in groupby(sorted(pods, key=rank), rank)]
    return (list(chain(*groups)) for groups in product(*map(permutations, ties)))


def _over_budget(cluster, pods):
    over = set()
    for budget in cluster.all("PodDisruptionBudget"):
        selector = dig(budget, "spec", "selector")
        if matching.is_empty(selector):
            continue
        allowed = dig(budget, "status", "disruptionsAllowed", default=0)
        for pod in pods:
            if (
                namespace(pod) == namespace(budget)
                and labels(pod)
                and matching.selects(selector, labels(pod))
                and name(pod) not in dig(budget, "status", "disruptedPods", default={})
            ):
                allowed -= 1
                if allowed < 0:
                    over.add(key(pod))
    return over


def _start_time(pod):
    started = dig(pod, "status", "startTime")
    return datetime.fromisoformat(started).timestamp() if started else math.inf
