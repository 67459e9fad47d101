"""The requests and limits that a resize can change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scheduler.model.amounts import quantity
from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.requests import Quantities
from scheduler.model.usage import MEASURED


class Size(NamedTuple):
    """Of one resource of one container. 0 stands for a value that is not set."""

    request: int = 0
    limit: int = 0


Sizes = Mapping[str, Size]  # by resource: both cpu and memory


def amounts_of(quantities: Quantities | None) -> dict[str, int]:
    """Of cpu and memory. Raises a ValueError for what is no quantity."""
    given = ((name, text) for name, text in (quantities or {}).items() if name in MEASURED)
    return {name: to_amount(name, parse_nanos(str(text))) for name, text in given}


def sizes_of(resources: Mapping[str, Any]) -> Sizes:
    """From a container's `resources`."""
    requests, limits = amounts_of(resources.get("requests")), amounts_of(resources.get("limits"))
    return {name: Size(requests.get(name, 0), limits.get(name, 0)) for name in MEASURED}


def as_resources(sizes: Sizes) -> dict[str, dict[str, str]]:
    sides = {
        side: {name: quantity(name, size[index]) for name, size in sizes.items() if size[index]}
        for index, side in enumerate(("requests", "limits"))
    }
    return {side: quantities for side, quantities in sides.items() if quantities}
