"""The contract for making room when no node fits."""

from dataclasses import dataclass
from typing import Any, ClassVar

from scheduler.framework.attempt import Attempt
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod


@dataclass(frozen=True, slots=True)
class Plan:
    """The pod will fit on this node once these pods are gone."""

    node: str
    victims: tuple[Pod, ...]


@dataclass(frozen=True, slots=True)
class NoPlan:
    text: str  # follows the counts in the pod's message
    keep_nomination: bool = False
    searched: bool = False  # evictions were tried, so even a filter that passes may be in the way


@dataclass(frozen=True)
class PostFilter:
    """A subclass is a frozen dataclass whose fields are its arguments."""

    watches: ClassVar[tuple[Kind[Any], ...]] = ()

    @property
    def name(self) -> str:
        return type(self).__name__

    def make_room(self, attempt: Attempt) -> Plan | NoPlan:
        """Only proposes: the cluster must be as it was on return."""
        raise NotImplementedError
