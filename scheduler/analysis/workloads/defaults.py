"""What the API server fills in on a pod. Each function changes a spec that has been checked."""

from collections.abc import Iterator

import msgspec

from scheduler.analysis.workloads.pod_shapes import PREFERRED, REQUIRED
from scheduler.model.amounts import quantity
from scheduler.model.labels import Labels
from scheduler.model.pod import parse_pod
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.snapshot import Document

_HUGE_PAGES = "hugepages-"
_OPERATORS = {"matchLabelKeys": "In", "mismatchLabelKeys": "NotIn"}


def containers_of(spec: Document) -> Iterator[tuple[str, Document]]:
    """Each with its path in the spec."""
    for field in ("initContainers", "containers"):
        for index, container in enumerate(spec.get(field, ())):
            yield f"{field}[{index}]", container


def pod_terms_of(spec: Document) -> Iterator[tuple[str, Document]]:
    """The affinity terms and spread constraints, which select pods. Each with its path."""
    for side in ("podAffinity", "podAntiAffinity"):
        terms = spec.get("affinity", {}).get(side, {})
        for index, term in enumerate(terms.get(REQUIRED, ())):
            yield f"affinity.{side}.{REQUIRED}[{index}]", term
        for index, term in enumerate(terms.get(PREFERRED, ())):
            yield f"affinity.{side}.{PREFERRED}[{index}].podAffinityTerm", term["podAffinityTerm"]
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        yield f"topologySpreadConstraints[{index}]", constraint


def summed(spec: Document, side: str) -> dict[str, str]:
    """The containers' `requests` or `limits` together, by the scheduler's arithmetic."""
    names: set[str] = set()
    bare: Document = {}
    for field in ("initContainers", "containers"):
        for container in spec.get(field, ()):
            amounts = container.get("resources", {}).get(side, {})
            names.update(amounts)
            bare.setdefault(field, []).append(container | {"resources": {"requests": amounts}})
    pod = parse_pod(msgspec.json.encode({"metadata": {}, "spec": bare}))
    return {name: quantity(name, pod.request(name)) for name in sorted(names)}


def set_defaults(spec: Document) -> None:
    spec["schedulerName"] = spec.get("schedulerName") or "default-scheduler"
    for _, container in containers_of(spec):
        resources = container.setdefault("resources", {})
        if limits := resources.get("limits"):
            resources["requests"] = limits | resources.get("requests", {})
        for port in container.get("ports", ()):
            port.setdefault("protocol", "TCP")
            if spec.get("hostNetwork") and not port.get("hostPort"):
                port["hostPort"] = port.get("containerPort", 0)
    if any(spec.get("resources", {}).get(side) for side in ("requests", "limits")):
        _set_pod_level_defaults(spec)


def _set_pod_level_defaults(spec: Document) -> None:
    resources = spec["resources"]
    requests = resources.get("requests", {})
    limits = {
        name: amount
        for name, amount in summed(spec, "limits").items()
        if name.startswith(_HUGE_PAGES) and name not in requests
    } | resources.get("limits", {})
    if limits:
        asked = {name: v for name, v in summed(spec, "requests").items() if name in (CPU, MEMORY)}
        resources.update(limits=limits, requests=limits | asked | requests)


def label_keys_of(spec: Document) -> set[str]:
    return {key for _, term in pod_terms_of(spec) for f in _OPERATORS for key in term.get(f, ())}


def merge_label_keys(spec: Document, labels: Labels) -> None:
    for _, term in pod_terms_of(spec):
        added = [
            {"key": key, "operator": operator, "values": [labels[key]]}
            for field, operator in _OPERATORS.items()
            for key in term.get(field, ())
            if key in labels
        ]
        if added and "labelSelector" in term:
            term["labelSelector"].setdefault("matchExpressions", []).extend(added)


def unmerge_label_keys(spec: Document, labels: Labels) -> None:
    """From a stored pod, so that a pod like it can have its own values merged."""
    for _, term in pod_terms_of(spec):
        expressions = term.get("labelSelector", {}).get("matchExpressions", [])
        for field, operator in _OPERATORS.items():
            for key in term.get(field, ()):
                merged = {"key": key, "operator": operator, "values": [labels.get(key)]}
                if merged in expressions:
                    expressions.remove(merged)
