"""What an engine is built from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from scheduler.framework.extenders import Endpoint
from scheduler.framework.measuring import ReadsUsage
from scheduler.framework.plugin import Plugin
from scheduler.framework.policy import Policy
from scheduler.framework.post_filter import PostFilter
from scheduler.framework.queue_order import QueuePlugin
from scheduler.framework.steering import Steering

S = TypeVar("S", bound=Steering)


@dataclass(frozen=True)
class Profile:
    """The plugins that serve one `schedulerName`."""

    name: str
    gates: tuple[Plugin[Any], ...]
    filters: tuple[Plugin[Any], ...]
    scores: tuple[tuple[Plugin[Any], int], ...]  # with their weights
    post_filters: tuple[PostFilter, ...]
    percentage_of_nodes_to_score: int = 0  # 0 means all
    has_upstreams_filters: bool = False  # all that kube-scheduler has by default
    has_upstreams_victims: bool = True  # no plugin refines its choice
    steering: tuple[tuple[Steering, int], ...] = ()  # with their weights

    def steered_by(self, kind: type[S]) -> list[tuple[S, int]]:
        return [(each, weight) for each, weight in self.steering if isinstance(each, kind)]

    @property
    def evicting(self) -> PostFilter | None:
        """The first post-filter that can give a plan."""
        return next((each for each in self.post_filters if each.evicts), None)

    @property
    def preempts(self) -> bool:
        return self.evicting is not None

    def plugins(self) -> Iterator[Plugin[Any] | PostFilter]:
        yield from (*self.gates, *self.filters, *(each for each, _ in self.scores))
        yield from self.post_filters


@dataclass(frozen=True)
class Settings:
    profiles: tuple[Profile, ...]
    queue_order: QueuePlugin
    parallelism: int
    initial_backoff: float
    max_backoff: float
    seed: int = 0
    extenders: tuple[Endpoint, ...] = ()
    # A parked pod is tried again after this long, to keep its message fresh. No wake-up needs it.
    sweep_seconds: float = 300.0

    def plugins(self) -> list[Policy]:
        """Each instance once."""
        every = (plugin for profile in self.profiles for plugin in profile.plugins())
        return list({id(each): each for each in (self.queue_order, *every)}.values())

    @property
    def measuring(self) -> list[Policy]:
        """The plugins that need measured use."""
        return [each for each in self.plugins() if isinstance(each, ReadsUsage)]

    @property
    def keeps_annotations(self) -> bool:
        return any(plugin.reads_annotations for plugin in self.plugins())
