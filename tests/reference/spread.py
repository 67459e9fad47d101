"""PodTopologySpread."""

import math
from collections import Counter

from tests.reference import matching
from tests.reference.attempt import Quirk, crowded, hopeless
from tests.reference.cluster import dig, is_terminating, labels, namespace

HOSTNAME = "kubernetes.io/hostname"
SKEWED = "node(s) didn't match pod topology spread constraints"
SYSTEM_DEFAULTS = [
    {"topologyKey": topology_key, "maxSkew": skew, "whenUnsatisfiable": "ScheduleAnyway"}
    for topology_key, skew in ((HOSTNAME, 3), ("topology.kubernetes.io/zone", 5))
]


def filter_spread(attempt, node):
    constraints = _constraints(attempt, "DoNotSchedule")
    for constraint in constraints:
        domain = labels(node).get(constraint["topologyKey"])
        if domain is None:
            return hopeless(f"{SKEWED} (missing required label)")
        counts = _domain_counts(attempt, constraint, needed=constraints)
        lowest = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        itself = matching.selects(constraint["labelSelector"], labels(attempt.pod))
        if counts[domain] + itself - lowest > constraint["maxSkew"]:
            return crowded(SKEWED)
    return None


def score_spread(attempt, nodes):
    constraints = _constraints(attempt, "ScheduleAnyway")
    needed = [] if _uses_system_defaults(attempt) else constraints
    rated = [node for node in nodes if _has_keys(node, needed)]
    if not constraints or not rated:
        return [0] * len(nodes)
    crowding = dict.fromkeys(map(id, rated), 0.0)
    for constraint in constraints:
        topology_key = constraint["topologyKey"]
        by_host = topology_key == HOSTNAME
        domains = {labels(node).get(topology_key, "") for node in rated}
        weight = math.log((len(rated) if by_host else len(domains)) + 2)
        counts = _domain_counts(attempt, constraint, needed)
        for node in rated:
            if (domain := labels(node).get(topology_key)) is not None:
                count = _count_on(attempt, constraint, node) if by_host else counts[domain]
                crowding[id(node)] += count * weight + (constraint["maxSkew"] - 1)
    raw = {node: math.floor(value + 0.5) for node, value in crowding.items()}
    low, high = min(raw.values()), max(raw.values())
    scores = {node: 100 * (high + low - v) // high if high else 100 for node, v in raw.items()}
    return [scores.get(id(node), 0) for node in nodes]


def _domain_counts(attempt, constraint, needed):
    counts = Counter()
    for node in attempt.nodes:
        if _has_keys(node, needed) and _passes_policies(attempt.pod, constraint, node):
            domain = labels(node).get(constraint["topologyKey"], "")
            counts[domain] += _count_on(attempt, constraint, node)
    return counts


def _count_on(attempt, constraint, node):
    selector = constraint["labelSelector"]

    def matching_pods(pairs):
        return [
            pod
            for pod, host in pairs
            if host is node
            and namespace(pod) == namespace(attempt.pod)
            and matching.selects(selector, labels(pod))
        ]

    if matching.is_empty(selector):
        if Quirk.EMPTY_SPREAD_SELECTOR in attempt.quirks:
            return len(matching_pods(attempt.added)) - len(matching_pods(attempt.removed))
        return 0
    count = sum(not is_terminating(pod) for pod in matching_pods(attempt.placed))
    if Quirk.TERMINATING_VICTIM in attempt.quirks:
        count -= sum(map(is_terminating, matching_pods(attempt.removed)))
    return count


def _has_keys(node, constraints):
    return all(constraint["topologyKey"] in labels(node) for constraint in constraints)


def _passes_policies(pod, constraint, node):
    honours_affinity = constraint.get("nodeAffinityPolicy", "Honor") == "Honor"
    if honours_affinity and not matching.pod_accepts_node(pod, node):
        return False
    return constraint.get("nodeTaintsPolicy") != "Honor" or not matching.untolerated(pod, node)


def _uses_system_defaults(attempt):
    defaulting = attempt.profile.args("PodTopologySpread").get("defaultingType", "System")
    return defaulting == "System" and not attempt.pod["spec"].get("topologySpreadConstraints")


def _constraints(attempt, action):
    pod = attempt.pod
    if own := pod["spec"].get("topologySpreadConstraints"):
        found = [c | {"labelSelector": _own_selector(c, pod)} for c in own]
    elif matching.is_empty(selector := _default_selector(attempt)):
        found = []
    else:
        listed = attempt.profile.args("PodTopologySpread").get("defaultConstraints", [])
        defaults = SYSTEM_DEFAULTS if _uses_system_defaults(attempt) else listed
        found = [c | {"labelSelector": selector} for c in defaults]
    return [c for c in found if c["whenUnsatisfiable"] == action]


def _own_selector(constraint, pod):
    selector = constraint.get("labelSelector")
    if selector is None:
        return None
    shared = {k: v for k, v in labels(pod).items() if k in constraint.get("matchLabelKeys", [])}
    return _narrowed(selector, shared)


def _default_selector(attempt):
    pod, cluster = attempt.pod, attempt.cluster
    wanted, owners_selector = {}, {}
    for service in cluster.all("Service"):
        selector = service["spec"].get("selector", {})
        if namespace(service) == namespace(pod) and matching.has_labels(selector, labels(pod)):
            wanted |= selector
    for reference in pod["metadata"].get("ownerReferences", []):
        owner = cluster.get(reference["kind"], f"{namespace(pod)}/{reference['name']}")
        if owner and reference.get("controller") and owner["apiVersion"] == reference["apiVersion"]:
            if owner["kind"] == "ReplicationController":
                wanted |= owner["spec"]["selector"]
            else:
                owners_selector = owner["spec"]["selector"]
    return _narrowed(owners_selector, wanted)


def _narrowed(selector, wanted):
    extra = [{"key": k, "operator": "In", "values": [v]} for k, v in wanted.items()]
    return selector | {"matchExpressions": dig(selector, "matchExpressions", default=[]) + extra}
