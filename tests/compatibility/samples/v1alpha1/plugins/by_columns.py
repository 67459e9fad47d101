from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from scheduler import Cluster, Plugin, Pod, Reads, Reason, Rows


@dataclass(frozen=True)
class Tier:
    label: str
    points: float = 1.0


@dataclass(frozen=True)
class ByColumns(Plugin[str]):
    """One pod of a team on a node, and the emptiest first. It has an arg of each type."""

    is_strict: bool = False
    most: int = 2
    share: float = 1.0
    disk: str = "hdd"
    table: Path | None = None
    side: Literal["left", "right"] = "left"
    names: list[str] = field(default_factory=list)
    tiers: tuple[Tier, ...] = ()
    zones: frozenset[str] = frozenset()
    ports: frozenset[int] = frozenset()
    prices: dict[str, float] = field(default_factory=dict)

    reads = Reads.PODS

    def key(self, pod: Pod, cluster: Cluster, now: float):
        return pod.labels.get("team")

    def filter(self, key, rows: Rows):
        yield Reason("node(s) had another disk"), rows.label("disk", lambda d: d != self.disk)
        yield Reason("node(s) had the team", True), rows.count({"team": key}) >= self.most

    def score(self, key, rows: Rows):
        return np.ones(rows.size) - rows.requested("cpu") / rows.allocatable("cpu")

    def normalise(self, key, raw):
        return (raw * self.share * 100).astype(int)
