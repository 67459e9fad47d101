"""What an engine is built from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scheduler.framework.plugin import Plugin
from scheduler.framework.post_filter import PostFilter
from scheduler.framework.queue_order import QueueOrder


@dataclass(frozen=True)
class Profile:
    """The plugins that serve one `schedulerName`."""

    name: str
    gates: tuple[Plugin[Any], ...]
    filters: tuple[Plugin[Any], ...]
    scores: tuple[tuple[Plugin[Any], int], ...]  # with their weights
    post_filters: tuple[PostFilter, ...]
    percentage_of_nodes_to_score: int = 0  # 0 means all


@dataclass(frozen=True)
class Settings:
    profiles: tuple[Profile, ...]
    queue_order: Callable[[], QueueOrder]
    parallelism: int
    initial_backoff: float
    max_backoff: float
    seed: int = 0
