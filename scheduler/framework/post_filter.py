"""The contract for making room when no node fits."""

import math
from collections.abc import Set
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.policy import Policy
from scheduler.framework.reservation import Edit
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

# Makes every priority positive, so that each further victim adds to the sum.
PRIORITY_OFFSET = 2**31


class Cost(NamedTuple):
    """Upstream's ranking of nodes, with two more ways to break a tie: the least wins."""

    budgets_broken: float
    top_priority: float
    priority_sum: float
    victims: float
    evictions: float  # the victims that are not known to be leaving anyway
    stuck: float  # those known to have no other node to go to, and one for each job that is lost
    seniority: float  # minus the start time of the most important victim


WORST = Cost._make([math.inf] * len(Cost._fields))


def importance(pod: Pod) -> tuple[int, float, str]:
    """Sorts the most important first."""
    return -pod.priority, pod.start_time, pod.key


@dataclass(frozen=True, slots=True)
class Plan:
    """The pod will fit on this node once these pods are gone."""

    node: str
    victims: tuple[Pod, ...]  # the most important first
    budgets_broken: int = 0
    # Keys of victims. Upstream's ranking leaves both empty.
    leaving: frozenset[str] = frozenset()
    stuck: frozenset[str] = frozenset()
    broken: frozenset[GangKey] = frozenset()  # all their members are victims, on whichever node
    jobs: int = 0  # those gangs, and the leaders of gangs that count as plain pods

    def cost(self) -> Cost:
        top, count = self.victims[0], len(self.victims)
        priority_sum = sum(pod.priority + PRIORITY_OFFSET for pod in self.victims)
        keys = {pod.key for pod in self.victims}  # an extender may have changed them
        ties = len(keys - self.leaving), len(keys & self.stuck) + self.jobs, -top.start_time
        return Cost(self.budgets_broken, top.priority, priority_sum, count, *ties)


@dataclass(frozen=True, slots=True)
class NoPlan:
    text: str  # follows the counts in the pod's message
    keep_nomination: bool = False
    searched: bool = False  # evictions were tried, so even a filter that passes may be in the way


@dataclass(frozen=True, slots=True)
class Release:
    """Something that the pod itself has is in its way. No later post-filter is asked."""

    text: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class PostFilter(Policy):
    watches: ClassVar[tuple[Kind[Any], ...]] = ()
    evicts: ClassVar[bool] = False  # whether it ever gives a Plan

    def make_room(self, attempt: Attempt) -> Plan | Release | NoPlan:
        """Only proposes: the cluster must be as it was on return."""
        raise NotImplementedError

    def rows_with_victims(self, attempt: Attempt) -> Mask:
        """The rows that hold pods which it may evict, and whose refusal an eviction may lift."""
        return Rows(attempt.cluster).filled(False)

    def plans(self, attempt: Attempt, count: int, spared: Set[str]) -> list[Plan]:
        """So many of the cheapest, for an extender to choose from, on nodes other than these."""
        return []

    def make_room_on(self, attempt: Attempt, row: int, doomed: Set[str]) -> Plan | None:
        """A plan for this row whose victims include the pods with these keys."""
        return None
