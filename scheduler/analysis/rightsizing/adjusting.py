"""From what the rule recommends to what is safe to put into a pod's spec."""

import math

from scheduler.analysis.rightsizing.recommending import Recommendation, rounded_up
from scheduler.analysis.workloads.defaults import containers_of
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.sizes import Size, as_resources, sizes_of
from scheduler.model.snapshot import Document
from scheduler.model.usage import MEASURED

GUARANTEED = "Guaranteed"
CORE = 1000
_AFTER_A_KILL = 1.5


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
    """`killed_at` is the memory that was not enough: its limit, or with none its request."""
    request, limit = found.request, found.limit
    if resource == MEMORY and killed_at is not None:
        # What it needs was never measured, since it died on the way there.
        above = clear_of(killed_at)
        request = max(request, present.request, 0 if present.limit else above)
        limit = max(limit, request, present.limit, above) if present.limit else 0
    if qos == GUARANTEED:
        if has_whole_cores(resource, present, qos):
            limit = math.ceil(limit / CORE) * CORE
        return Size(limit, limit)
    if resource == CPU:
        # Rates are means over minutes, which hide the bursts that a lower limit would throttle.
        limit = max(limit, present.limit) if present.limit else 0
    return Size(request, limit)


def clear_of(killed_at: int) -> int:
    return rounded_up(MEMORY, killed_at * _AFTER_A_KILL)


def has_whole_cores(resource: str, size: Size, qos: str) -> bool:
    """The kubelet's static CPU policy gives cores of their own only to such a container."""
    return resource == CPU and qos == GUARANTEED and size.limit % CORE == 0


def is_enough(resource: str, size: Size, found: Recommendation, killed_at: int | None) -> bool:
    return resource != MEMORY or not 0 < size.limit <= max(killed_at or 0, found.evidence.peak - 1)
