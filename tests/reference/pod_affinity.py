"""InterPodAffinity."""

from collections import Counter

from tests.reference.attempt import Quirk, crowded, hopeless
from tests.reference.cluster import dig, labels, namespace
from tests.reference.matching import PREFERRED, REQUIRED, selects


def filter_pod_affinity(attempt, node):
    pod = attempt.pod
    if attempt.added and Quirk.NOMINEE_ANTI_AFFINITY in attempt.quirks and _is_skipped(attempt):
        return None
    if not _affinity_holds(attempt, node):
        return hopeless("node(s) didn't match pod affinity rules")
    for term in _terms(pod, "podAntiAffinity", REQUIRED):
        for other, host in attempt.placed:
            if _share_domain(term, node, host) and _matches(attempt, term, pod, other):
                return crowded("node(s) didn't match pod anti-affinity rules")
    if any(_share_domain(term, node, host) for term, host in _terms_against_pod(attempt)):
        return crowded("node(s) didn't satisfy existing pods anti-affinity rules")
    return None


def score_pod_affinity(attempt, nodes):
    pod, args = attempt.pod, attempt.profile.args("InterPodAffinity")
    if args.get("ignorePreferredTermsOfExistingPods") and not _preferences(pod):
        return [0] * len(nodes)
    hard_weight = args.get("hardPodAffinityWeight", 1)
    credit = Counter()
    for other, host in attempt.placed:
        theirs = _preferences(other)
        theirs += [(term, hard_weight) for term in _terms(other, "podAffinity", REQUIRED)]
        for terms, owner, target in ((_preferences(pod), pod, other), (theirs, other, pod)):
            for term, weight in terms:
                topology_key = term["topologyKey"]
                if topology_key in labels(host) and _matches(attempt, term, owner, target):
                    credit[topology_key, labels(host)[topology_key]] += weight
    raw = [sum(credit[domain] for domain in labels(node).items()) for node in nodes]
    low, high = min(raw), max(raw)
    return [int(100 * ((value - low) / (high - low))) if high > low else 0 for value in raw]


def _affinity_holds(attempt, node):
    pod, terms = attempt.pod, _terms(attempt.pod, "podAffinity", REQUIRED)
    if not terms:
        return True
    if any(term["topologyKey"] not in labels(node) for term in terms):
        return False

    def matches_all(target):
        return all(_matches(attempt, term, pod, target) for term in terms)

    hosts = [host for other, host in attempt.placed if matches_all(other)]
    if all(any(_share_domain(term, node, host) for host in hosts) for term in terms):
        return True
    is_first = not any(term["topologyKey"] in labels(host) for term in terms for host in hosts)
    return is_first and matches_all(pod)


def _terms_against_pod(attempt):
    return [
        (term, host)
        for other, host in attempt.placed
        for term in _terms(other, "podAntiAffinity", REQUIRED)
        if term["topologyKey"] in labels(host) and _matches(attempt, term, other, attempt.pod)
    ]


def _is_skipped(attempt):
    """Upstream decides this once, before it adds nominated pods or removes victims."""
    own = (_terms(attempt.pod, side, REQUIRED) for side in ("podAffinity", "podAntiAffinity"))
    return not any(own) and not _terms_against_pod(attempt.untouched())


def _matches(attempt, term, owner, target):
    if not selects(term.get("labelSelector"), labels(target)):
        return False
    listed, selector = term.get("namespaces", []), term.get("namespaceSelector")
    if not listed and selector is None:
        return namespace(target) == namespace(owner)
    if namespace(target) in listed:
        return True
    quirky = owner is attempt.pod and Quirk.NEGATIVE_NAMESPACE_SELECTOR in attempt.quirks
    if quirky and selects(selector, {}):
        return True
    return selects(selector, attempt.cluster.namespace_labels(namespace(target)))


def _share_domain(term, node, other_node):
    domain = labels(node).get(term["topologyKey"])
    return domain is not None and domain == labels(other_node).get(term["topologyKey"])


def _terms(pod, side, strength):
    return dig(pod["spec"], "affinity", side, strength, default=[])


def _preferences(pod):
    return [
        (entry["podAffinityTerm"], sign * entry["weight"])
        for side, sign in (("podAffinity", 1), ("podAntiAffinity", -1))
        for entry in _terms(pod, side, PREFERRED)
    ]
