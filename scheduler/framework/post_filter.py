"""The contract for making room when no node fits."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any, ClassVar

from scheduler.framework.attempt import Attempt
from scheduler.framework.policy import Policy
from scheduler.framework.reservation import Edit
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod


@dataclass(frozen=True, slots=True)
class Plan:
    """The pod will fit on this node once these pods are gone."""

    node: str
    victims: tuple[Pod, ...]  # the most important first
    budgets_broken: int = 0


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

    def make_room(self, attempt: Attempt) -> Plan | Release | NoPlan:
        """Only proposes: the cluster must be as it was on return."""
        raise NotImplementedError

    def make_room_on(self, attempt: Attempt, row: int, doomed: Set[str]) -> Plan | None:
        """A plan for this row whose victims include the pods with these keys."""
        return None
