"""What a pod asks for, in exact fractions until the one rounding at the end."""

import math
import re
from fractions import Fraction
from functools import cache

from tests.reference.cluster import condition, dig

SUFFIXES = {
    "": Fraction(1),
    **{s: Fraction(1, 1000**n) for n, s in enumerate("mun", start=1)},
    **{s: Fraction(1000**n) for n, s in enumerate("kMGTPE", start=1)},
    **{f"{s}i": Fraction(1024**n) for n, s in enumerate("KMGTPE", start=1)},
}
NATIVE = ("cpu", "memory", "ephemeral-storage")
SCORING_DEFAULTS = {"cpu": Fraction(1, 10), "memory": Fraction(200 * 2**20)}


@cache
def quantity(text):
    number, suffix = re.fullmatch(r"([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)", text).groups()
    return Fraction(number) * SUFFIXES[suffix]


def is_extended(resource):
    return "/" in resource and "kubernetes.io/" not in resource


def allocatable(node):
    return _rounded(_amounts(dig(node, "status", "allocatable")))


def is_sidecar(container):
    return container.get("restartPolicy") == "Always"


def requests(pod, *, defaults=None, pod_level=True):
    """Millicores of cpu and whole units of the rest. `defaults` fill each container's gaps."""
    spec = pod["spec"]
    sidecars, peak = {}, {}
    for container in spec.get("initContainers", []):
        running = _sum(sidecars, _container(pod, container, defaults, is_sidecar(container)))
        peak = _max(peak, running)
        if is_sidecar(container):
            sidecars = running
    steady = _sum(sidecars, *(_container(pod, c, defaults, True) for c in spec["containers"]))
    total = _max(steady, peak)
    if pod_level:
        total |= _amounts(dig(spec, "resources", "requests"))
    return _rounded(_sum(total, _amounts(spec.get("overhead"))))


def scored_usage(pod):
    """What a placed pod counts for in the NodeResourcesFit score."""
    defaults = SCORING_DEFAULTS
    if dig(pod, "spec", "resources", "requests"):
        stated = requests(pod)
        defaults = {r: amount for r, amount in defaults.items() if r not in stated}
    return requests(pod, defaults=defaults)


def total(amounts):
    return _sum(*amounts)


def _container(pod, container, defaults, resizable):
    asked = _amounts(dig(container, "resources", "requests"))
    status = _status_of(pod, container) if resizable else {}
    if "resources" in status:
        infeasible = condition(pod, "PodResizePending").get("reason") == "Infeasible"
        asked = _max(
            {} if infeasible else asked,
            _amounts(dig(status, "resources", "requests")),
            _amounts(status.get("allocatedResources")),
        )
    return (defaults or {}) | asked


def _status_of(pod, container):
    for field in ("containerStatuses", "initContainerStatuses"):
        for status in dig(pod, "status", field, default=[]):
            if status["name"] == container["name"]:
                return status
    return {}


def _amounts(resource_list):
    return {resource: quantity(text) for resource, text in (resource_list or {}).items()}


def _rounded(amounts):
    return {r: math.ceil(amount * 1000 if r == "cpu" else amount) for r, amount in amounts.items()}


def _sum(*lists):
    result = {}
    for amounts in lists:
        for resource, amount in amounts.items():
            result[resource] = result[resource] + amount if resource in result else amount
    return result


def _max(*lists):
    result = {}
    for amounts in lists:
        for resource, amount in amounts.items():
            result[resource] = max(result.get(resource, amount), amount)
    return result
