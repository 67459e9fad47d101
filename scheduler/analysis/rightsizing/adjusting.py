"""From what the rule recommends to what is safe to put into a pod's spec."""

import math

from scheduler.analysis.rightsizing.recommending import Recommendation, rounded_up
from scheduler.analysis.workloads.defaults import containers_of
from scheduler.model.quantity import NANOS, parse_nanos
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.sizes import Size, amounts_of, as_resources, sizes_of
from scheduler.model.snapshot import Document, dig
from scheduler.model.usage import MEASURED

GUARANTEED = "Guaranteed"
_AFTER_A_KILL = 1.25
_CORE = 1000


def size_of(container: Document, resource: str) -> Size:
    return sizes_of(container.get("resources", {}))[resource]


def set_size(container: Document, resource: str, size: Size) -> None:
    for side, amounts in as_resources({resource: size}).items():
        container.setdefault("resources", {}).setdefault(side, {}).update(amounts)


def qos_class(spec: Document) -> str:
    holders = [spec] if spec.get("resources") else [each for _, each in containers_of(spec)]
    sizes = [size_of(each, resource) for each in holders for resource in MEASURED]
    if all(0 < size.request == size.limit for size in sizes):
        return GUARANTEED
    return "Burstable" if any(map(any, sizes)) else "BestEffort"


def adjusted(
    resource: str, present: Size, found: Recommendation, qos: str, killed_at: int | None
) -> Size:
    """`killed_at` is the limit at which it ran out of memory, if it did."""
    request, limit = found.request, found.limit
    if resource == MEMORY and killed_at is not None:
        # What it needs was never measured, since it died on the way there.
        request = max(request, present.request)
        above = rounded_up(MEMORY, killed_at * _AFTER_A_KILL)
        limit = max(limit, request, present.limit, above) if present.limit else 0
    if qos == GUARANTEED:
        # The kubelet's static CPU policy gives cores of their own only to whole numbers.
        if resource == CPU and present.limit % _CORE == 0:
            limit = math.ceil(limit / _CORE) * _CORE
        return Size(limit, limit)
    if resource == CPU:
        # Rates are means over minutes, which hide the bursts that a lower limit would throttle.
        limit = max(limit, present.limit) if present.limit else 0
    return Size(request, limit)


def within_ranges(resource: str, size: Size, limit_ranges: list[Document]) -> Size:
    """The nearest that the LimitRanges allow a container."""
    items = [item for each in limit_ranges for item in dig(each, "spec", "limits") or ()]
    items = [item for item in items if item["type"] == "Container"]
    least = max((_amount(resource, item.get("min")) for item in items), default=0)
    most = min(filter(None, (_amount(resource, item.get("max")) for item in items)), default=0)
    request, limit = (each and min(max(each, least), most or math.inf) for each in size)
    for item in items:
        if limit and (ratio := dig(item, "maxLimitRequestRatio", resource)):
            needed = rounded_up(resource, limit * NANOS / parse_nanos(ratio))
            request = min(max(request, needed), limit)
    return Size(int(request), int(limit))


def _amount(resource: str, quantities: Document | None) -> int:
    return amounts_of(quantities).get(resource, 0)
