"""Selectors, names and times as short phrases."""

from collections.abc import Iterable

from scheduler.model.affinity import PodQuery
from scheduler.model.labels import HOSTNAME, ZONE, Requirement, Selector
from scheduler.model.node_affinity import NodeTerm, NodeTerms

_DOMAINS = {
    HOSTNAME: "node",
    ZONE: "zone",
    "topology.kubernetes.io/region": "region",
}
_SPANS = (("d", 86_400), ("h", 3_600), ("min", 60))


def some(names: Iterable[str], shown: int = 3) -> str:
    """Such as "a, b, c and 4 more"."""
    every = list(names)
    if len(every) > shown:
        return f"{', '.join(every[:shown])} and {len(every) - shown:,} more"
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def span(seconds: float) -> str:
    for unit, length in _SPANS:
        if seconds >= 2 * length:
            return f"{int(seconds // length)} {unit}"
    return f"{max(0, int(seconds))} s"


def domain(topology_key: str) -> str:
    return _DOMAINS.get(topology_key, topology_key)


def requirement(each: Requirement) -> str:
    """As kubectl's --selector takes it."""
    key, values = each.key, each.values
    if each.operator in ("In", "NotIn") and len(values) == 1:
        return f"{key}{'=' if each.operator == 'In' else '!='}{values[0]}"
    if each.operator in ("Gt", "Lt"):
        return f"{key}{'>' if each.operator == 'Gt' else '<'}{','.join(values)}"
    if each.operator in ("Exists", "DoesNotExist"):
        return key if each.operator == "Exists" else f"!{key}"
    return f"{key} {each.operator.lower()} ({', '.join(values)})"


def selector(source: Selector) -> str:
    return ", ".join(map(requirement, source.requirements))


def pods(query: PodQuery) -> str:
    if query.selector.never:
        return "pods of a missing selector"
    return f"pods with {selector(query.selector)}" if query.selector.requirements else "all pods"


def node_term(term: NodeTerm) -> str:
    return ", ".join(map(requirement, term.match_expressions + term.match_fields)) or "(empty)"


def node_terms(terms: NodeTerms) -> str:
    return " or ".join(map(node_term, terms.node_selector_terms)) or "(no terms)"
