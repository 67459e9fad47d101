"""Members that the filters cannot tell apart, and at most how many of them each row can take."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Held
from scheduler.framework.filtering import Keyed
from scheduler.framework.gangs.ties import ties_among
from scheduler.framework.plugin import Reads
from scheduler.framework.reservation import Reserving
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.by_priority import Floats

# How much more of a resource each row would have.
Freed = Callable[[str], Floats]

_ROUNDING = 1e-12  # sums above 2**53 are not exact, and a bound must not fall short


@dataclass(eq=False)
class Shape:
    attempt: Attempt  # of its first member; only its keys outlast a change to the cluster
    is_tied: bool = False  # by a claim that the first to be placed fixes for others
    members: list[Pod] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pod, self.filters = self.attempt.pod, self.attempt.filtering.filters
        self.is_row_local = all(
            runner.row_local or not runner.plugin.minds(key, self.pod, self.attempt.cluster)
            for runner, key in self.filters
        )
        self.is_by_amounts = self.is_row_local and not self.pod.affinity.attracted
        self.is_by_amounts &= not (self.pod.host_ports or self.pod.affinity.repelled)
        self.is_by_amounts &= not (self.pod.claimed_volumes or self.pod.device_claims)
        self.is_by_amounts &= not self.attempt.filtering.meets_holds
        self.open_rows = _open_rows(self.filters, self.attempt)
        self.room: dict[str, Floats] = {}  # before it; less than nothing where more is kept
        rows = self.attempt.filtering.rows_with_holds()
        for runner, key in self.filters:
            is_summed = runner.plugin.reads is Reads.AMOUNTS
            for amount, resource in (is_summed and runner.plugin.shortfalls(key, rows)) or ():
                if isinstance(resource, str) and (asked := self.pod.requests.amount(resource)):
                    room = (asked - amount).astype(np.float64)
                    self.room[resource] = np.minimum(self.room.get(resource, room), room)

    def slots(self, freed: Freed | None = None) -> Floats:
        """An upper bound, as of when the shape was made."""
        slots = self.open_rows * float(MAX_SIZE)
        for resource, room in self.room.items():
            more = room if freed is None else room + freed(resource)
            fitting = np.floor(more * (1 + _ROUNDING) / self.pod.requests.amount(resource))
            slots = np.minimum(slots, fitting)
        bound: Floats = np.maximum(slots, 0)
        return bound

    @cached_property
    def supplied_rows(self) -> Mask:
        """The open ones that have its volumes and devices, which no eviction would bring."""
        supplied = self.open_rows.copy()
        for runner, key in self.filters:
            if (
                isinstance(runner.plugin, Reserving)
                and (failing := runner.failing(key)) is not None
            ):
                supplied &= ~failing
        return supplied


def shapes_of(
    members: Sequence[Pod], decider: Decider, now: float
) -> tuple[dict[str, Shape], dict[str, Held]]:
    """By pod key: each member's shape, or else what holds it."""
    known: dict[Hashable, Shape] = {}
    shapes, held, ties = {}, {}, ties_among(members, decider.cluster)
    for pod in members:
        with decider.attempting(pod, now) as attempt:
            if isinstance(attempt, Held):
                held[pod.key] = attempt
                continue
            signature = pod.requests, pod.priority, ties.get(pod.key), *attempt.filtering.filters
            if (shape := known.get(signature)) is None:
                shape = known[signature] = Shape(attempt, pod.key in ties)
        shape.members.append(pod)
        shapes[pod.key] = shape
    return shapes, held


def _open_rows(filters: list[Keyed], attempt: Attempt) -> Mask:
    """Those that no pod's coming or going would close or open."""
    closed = ~attempt.cluster.nodes.present
    for runner, key in filters:
        if runner.plugin.reads is Reads.NODE and (failing := runner.failing(key)) is not None:
            closed |= failing
    return ~closed
