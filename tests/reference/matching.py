"""Label selectors, node selectors and tolerations."""

import re

from tests.reference.cluster import dig, labels, name

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def holds(requirement, found):
    value, values = found.get(requirement["key"]), requirement.get("values", [])
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt":
            return _is_integer(value) and int(value) > int(values[0])
        case "Lt":
            return _is_integer(value) and int(value) < int(values[0])
    raise ValueError(requirement)


def has_labels(wanted, found):
    return all(found.get(label) == value for label, value in wanted.items())


def selects(selector, found):
    """A null selector matches nothing and an empty one everything."""
    return (
        selector is not None
        and has_labels(selector.get("matchLabels", {}), found)
        and all(holds(r, found) for r in selector.get("matchExpressions", []))
    )


def is_empty(selector):
    return not (dig(selector, "matchLabels") or dig(selector, "matchExpressions"))


def term_selects_node(term, node):
    expressions, fields = term.get("matchExpressions", []), term.get("matchFields", [])
    return (
        bool(expressions or fields)
        and all(holds(r, labels(node)) for r in expressions)
        and all(holds(r, {"metadata.name": name(node)}) for r in fields)
    )


def selects_node(selector, node):
    return any(term_selects_node(term, node) for term in selector["nodeSelectorTerms"])


def affinity_allows(node_affinity, node):
    required = dig(node_affinity, REQUIRED)
    return dig(required, "nodeSelectorTerms") is None or selects_node(required, node)


def pod_accepts_node(pod, node):
    return has_labels(pod["spec"].get("nodeSelector", {}), labels(node)) and affinity_allows(
        dig(pod, "spec", "affinity", "nodeAffinity"), node
    )


def tolerates(pod, taint):
    return any(
        toleration.get("effect", "") in ("", taint["effect"])
        and toleration.get("key", "") in ("", taint["key"])
        and (
            toleration.get("operator") == "Exists"
            or toleration.get("value", "") == taint.get("value", "")
        )
        for toleration in pod["spec"].get("tolerations", [])
    )


def untolerated(pod, node, effects=("NoSchedule", "NoExecute")):
    taints = dig(node, "spec", "taints", default=[])
    return [taint for taint in taints if taint["effect"] in effects and not tolerates(pod, taint)]


def _is_integer(value):
    return value is not None and re.fullmatch(r"[+-]?\d+", value) is not None
