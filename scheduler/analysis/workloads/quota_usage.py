"""What a ResourceQuota sees of one pod."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.analysis.workloads.defaults import containers_of, pod_terms_of, summed
from scheduler.analysis.workloads.fields import checked
from scheduler.analysis.workloads.pod_shapes import POD_SPEC
from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.requests import CPU, MEMORY, PODS, STORAGE, is_extended
from scheduler.model.snapshot import Document, decode, dig

POD_COUNT = "count/pods"
SCOPES = (
    *("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass"),
    "CrossNamespacePodAffinity",
)

_READ = (
    *("containers", "initContainers", "resources", "overhead"),
    *("affinity", "priorityClassName", "activeDeadlineSeconds"),
)
_OVERCOMMITTED = (CPU, MEMORY, STORAGE)


class Usage(NamedTuple):
    amounts: dict[str, int]  # by the names that a quota uses, in the engine's units
    unstated: frozenset[str]  # a quota on any of these refuses the pod
    scopes: dict[str, str]  # those that it is in; a PriorityClass with its name


def is_about_pods(name: str) -> bool:
    resource = resource_in(name)
    if name.startswith("limits."):
        return resource in _OVERCOMMITTED
    is_named_extended = name.startswith("requests.") and is_extended(resource)
    return (
        name in (PODS, POD_COUNT)
        or resource in _OVERCOMMITTED
        or resource.startswith("hugepages-")
        or is_named_extended
    )


def resource_in(name: str) -> str:
    return name.partition(".")[2] if name.startswith(("requests.", "limits.")) else name


def amount_of(name: str, quantity: str) -> int:
    return to_amount(resource_in(name), parse_nanos(quantity))


def usage_of(pod: Document) -> Usage:
    usage = _usage(msgspec.json.encode({name: dig(pod, "spec", name) for name in _READ}))
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return usage._replace(amounts={POD_COUNT: 1})
    return usage


@lru_cache(maxsize=256)
def _usage(json: bytes) -> Usage:
    spec = checked(decode(json), POD_SPEC, "spec", strict=False)
    requests, limits = _total(spec, "requests"), _total(spec, "limits")
    is_best_effort = not any(side.get(n) for side in (requests, limits) for n in (CPU, MEMORY))
    for name, quantity in spec.get("overhead", {}).items():
        requests[name] = requests.get(name, 0) + amount_of(name, quantity)
        if limits.get(name):
            limits[name] += amount_of(name, quantity)
    amounts = requests | {f"requests.{name}": amount for name, amount in requests.items()}
    amounts |= {f"limits.{name}": amount for name, amount in limits.items()}
    scopes = {
        "Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating": "",
        "BestEffort" if is_best_effort else "NotBestEffort": "",
    }
    if spec.get("priorityClassName"):
        scopes["PriorityClass"] = spec["priorityClassName"]
    if any(t.get("namespaces") or "namespaceSelector" in t for _, t in pod_terms_of(spec)):
        scopes["CrossNamespacePodAffinity"] = ""
    return Usage(amounts | {PODS: 1, POD_COUNT: 1}, _unstated(spec), scopes)


def _total(spec: Document, side: str) -> dict[str, int]:
    quantities = summed(spec, side) | (dig(spec, "resources", side) or {})
    return {name: amount_of(name, quantity) for name, quantity in quantities.items()}


def _unstated(spec: Document) -> frozenset[str]:
    """Every container has to state CPU and memory, unless the pod has resources of its own."""
    if any(dig(spec, "resources", side) for side in ("requests", "limits")):
        return frozenset()
    return frozenset(
        prefix + name
        for _, container in containers_of(spec)
        for side, prefixes in (("requests", ("", "requests.")), ("limits", ("limits.",)))
        for name in (CPU, MEMORY)
        if dig(container, "resources", side, name) is None
        for prefix in prefixes
    )
