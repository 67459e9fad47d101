"""How full nodes are, for the scores that compare one resource with another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.plugin import ArgumentError
from scheduler.model.labels import is_label_key
from scheduler.model.requests import CPU, MEMORY, PODS, SCORED_AS, Requests, is_tracked
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

MAX_RESOURCES = 16

Shares = NDArray[np.float64]


class Fullness(NamedTuple):
    """Each has a line per resource and an entry per row. Shares may pass 1."""

    offered: Mask
    used: Shares
    asked: Shares


def check_resources(resources: Sequence[str]) -> None:
    """For an argument called `resources`."""
    if len(resources) > MAX_RESOURCES:
        raise ArgumentError("resources", f"more than the limit of {MAX_RESOURCES}")
    for at, name in enumerate(resources):
        if not is_label_key(name) or not (name == PODS or is_tracked(name)):
            problem = f"{name[:80]!r} is not a resource, such as {CPU}, {MEMORY} or nvidia.com/gpu"
            raise ArgumentError(f"resources[{at}]", problem)
        if name in resources[:at]:
            raise ArgumentError(f"resources[{at}]", f"{name!r} is listed twice")


def counted_as(resource: str) -> str:
    """As in NodeResourcesFit's score, a container without requests still takes some room."""
    return SCORED_AS.get(resource, resource)


def fullness(resources: Sequence[str], requests: Requests, rows: Rows) -> Fullness:
    allocatable = np.array([rows.allocatable(name) for name in resources])
    used = np.array([rows.requested(counted_as(name)) for name in resources])
    asked = np.array([[requests.amount(counted_as(name))] for name in resources], np.float64)
    whole = np.maximum(allocatable, 1)
    return Fullness(allocatable > 0, used / whole, asked / whole)
