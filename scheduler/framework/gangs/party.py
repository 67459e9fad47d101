"""The members that are to be placed together, and bounds on where they could be."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scheduler.framework.decider import Decider
from scheduler.framework.gangs.shapes import Freed, Shape
from scheduler.framework.queues.caps import total_asked
from scheduler.framework.queues.rights import Rights
from scheduler.model.gangs.membership import GangKey
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.state.arrays import Ints, Mask
from scheduler.state.by_priority import Floats
from scheduler.state.gangs import Domain, PlacedMembers


class Seat(NamedTuple):
    pod: Pod
    row: int


@dataclass
class Effort:
    steps: int = 0  # of all searches in one attempt


@dataclass(frozen=True)
class Party:
    decider: Decider
    now: float
    gang: GangKey | None  # None for a lone pod
    wishes: Wishes
    members: Sequence[Pod]
    shape_of: Mapping[str, Shape]
    shunned: Mapping[str, Sequence[str]]  # by pod key, the nodes on which its bind has failed
    has_held_spares: bool = False  # further members, which no node can take yet
    to_come: Amounts = ()  # of `minResources`, beyond what it has and what its members ask
    effort: Effort = field(default_factory=Effort)

    @cached_property
    def counts(self) -> Counter[Shape]:
        return Counter(self.shape_of[pod.key] for pod in self.members)

    @cached_property
    def hardest_first(self) -> list[Pod]:
        """Those with the fewest places to go."""
        return self._by(lambda shape: (_places(shape), _reach(shape)))

    @cached_property
    def choosiest_first(self) -> list[Pod]:
        """Those with the fewest nodes to go to, however much were evicted."""
        return self._by(lambda shape: (_reach(shape), _places(shape)))

    def _by(self, options: Callable[[Shape], tuple[float, float]]) -> list[Pod]:
        if len(self.counts) == 1:
            return list(self.members)
        ranks = {shape: (options(shape), at) for at, shape in enumerate(self.counts)}
        return sorted(self.members, key=lambda pod: ranks[self.shape_of[pod.key]])

    @cached_property
    def rights(self) -> Rights | None:
        """As of when it is first asked. All of it must be within a guarantee, for it to reclaim."""
        cluster = self.decider.cluster
        if not (self.decider.heeds_queues and cluster.shares.is_active):
            return None
        lowest = min(self.members, key=lambda pod: pod.priority)
        return Rights.of(lowest, total_asked(self.members, self.to_come), self.below, cluster)

    def with_shapes(self, shape_of: Mapping[str, Shape]) -> "Party":
        """For use in a trial, which must not change its rights."""
        party = replace(self, shape_of=shape_of)
        party.__dict__["rights"] = self.rights
        return party

    @property
    def below(self) -> int:
        """By its lowest member, so that it never takes one of its own."""
        limits = [shape.attempt.evicts_below for shape in self.counts]
        if self.gang is not None:
            placed = self.decider.cluster.pods.tally(PlacedMembers).of(self.gang)
            limits += [pod.priority for pod in placed.by_key.values()]
        return min(limits)

    @property
    def is_order_free(self) -> bool:
        """Whether one pass that fails proves that every other would."""
        shape, *others = self.counts
        return not others and shape.is_row_local and not shape.is_tied

    def spare(self, codes: Ints, freed: Freed | None = None, *, by_claims: bool = False) -> Floats:
        """For each code, a measure of the slots that would be left: negative if it cannot fit."""
        fits, total = np.ones(codes.max(initial=0) + 1, np.bool_), 0.0
        asked: Counter[str] = Counter()
        rooms: dict[str, Floats] = {}
        for shape, count in self.counts.items():
            slots = shape.slots(freed) * shape.supplied_rows if by_claims else shape.slots(freed)
            left = np.bincount(codes, slots, len(fits)) - count
            fits &= left >= 0
            total += left  # type: ignore[assignment]
            for resource, room in shape.room.items() if len(self.counts) > 1 else ():
                asked[resource] += count * shape.pod.requests.amount(resource)
                usable = (room if freed is None else room + freed(resource)) * (slots > 0)
                rooms[resource] = np.maximum(rooms.get(resource, usable), usable)
        for resource, room in rooms.items():
            fits &= np.bincount(codes, room, len(fits)) * (1 + 1e-9) >= asked[resource]
        return np.where(fits, total, np.minimum(total, -1.0))

    def spare_anywhere(self, freed: Freed | None = None) -> float:
        return float(self.spare(np.zeros(self.decider.cluster.nodes.capacity, np.int64), freed)[0])

    def usable_rows(self, freed: Freed | None = None) -> Mask:
        usable: Mask = np.any([shape.slots(freed) > 0 for shape in self.counts], axis=0)
        return usable

    @contextmanager
    def confined_to(self, domain: Domain) -> Iterator[None]:
        confined = self.decider.cluster.gangs.confined
        if self.gang is None or not domain:
            yield
            return
        confined[self.gang] = domain
        try:
            yield
        finally:
            del confined[self.gang]


def _places(shape: Shape) -> float:
    return float(shape.slots()[shape.supplied_rows].sum())


def _reach(shape: Shape) -> int:
    return int(shape.supplied_rows.sum())
