"""What a simulation finds. These structs are the JSON that `berth simulate -o json` prints.

Times are seconds from the start, shares run from 0 to 1, and amounts are the engine's: millicores,
bytes or items.
"""

from typing import Literal

import msgspec

Cause = Literal["preempted", "released", "drained", "zoneLost", "rejected"]


class Part(msgspec.Struct, rename="camel", gc=False):
    pass


class Placement(Part):
    pod: str
    arrived: float | None  # None if it was pending before
    node: str | None = None
    started: float | None = None
    ended: float | None = None


class Eviction(Part):
    pod: str
    node: str
    at: float
    cause: Cause
    by: str | None  # the preemptor
    is_lost: bool  # no controller makes another
    is_before_scenario: bool


class PendingGroup(Part):
    reason: str
    pods: list[str]
    pending_before: list[str]  # not among `pods`


class Blocked(Part):
    """Pods that stay on a drained node."""

    budgets: list[str]  # the API server evicts no pod that has several
    pods: list[str]


class Usage(Part):
    resource: str
    allocatable: int  # at the end, like `requested` and `stranded`
    requested: int
    final: float
    peak: float
    mean: float
    stranded: int
    stranded_at_peak: int


class Waits(Part):
    """A pod that never started has waited longest, and a rank that falls on one is None."""

    pods: int
    never_started: int
    median: float | None
    p95: float | None
    max: float | None  # of those that started


class Nodes(Part):
    total: int
    used: int
    used_at_peak: int


class Timeline(Part):
    """Even intervals from 0 to `end`, for plots."""

    is_timed: bool  # or else it counts the times that the engine came to rest
    end: float
    shares: dict[str, list[float]]  # the mean in each interval
    pending: list[int]  # the most


class Result(Part):
    ok: bool  # the scenario left no pod pending, lost or blocked
    seconds: float
    nodes: Nodes
    resources: list[Usage]
    waits: Waits
    pending: list[PendingGroup]
    blocked: list[Blocked]
    evictions: list[Eviction]
    placements: list[Placement]
    timeline: Timeline
    notes: list[str] = []  # for the caveats


class Variant(Part):
    name: str  # of the configuration and the preset
    result: Result


class Comparison(Part):
    seed: int
    variants: list[Variant]
    caveats: list[str]
