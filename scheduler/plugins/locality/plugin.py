from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scheduler.framework.label_args import check_label_key
from scheduler.framework.nearness import Nearing, Reached
from scheduler.framework.plugin import MAX_SCORE, ArgumentError
from scheduler.model.duration import Duration
from scheduler.model.labels import ZONE
from scheduler.model.pod import Pod
from scheduler.plugins.locality.hints import (
    ANYWHERE,
    LEVELS,
    MAX_WAIT,
    NEAR_NODES,
    NODES,
    PODS,
    RACK,
    REACHED,
    Hint,
    hint_of,
)
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows

_NAMED = 3
_LONGEST_NAME = 253


@dataclass(frozen=True)
class Locality(Nearing[Hint]):
    """Places a pod beside certain pods, on certain nodes or in their rack, and waits for that."""

    rack_label: str = ZONE
    wait: Duration = Duration(3.0)  # noqa: RUF009

    def __post_init__(self) -> None:
        check_label_key("rackLabel", self.rack_label)
        if not 0 <= self.wait <= MAX_WAIT:
            raise ArgumentError("wait", "must be from 0s to 1h")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Hint | None:
        hint = hint_of(pod)
        return hint if hint and hint.names_a_place else None

    def levels(self, key: Hint, rows: Rows) -> Ints:
        cluster = rows.cluster
        every = Rows(cluster)
        named, beside = match_names(key.nodes, every), every.filled(False)
        if key.pods is not None:
            beside[cluster.matcher.matching(key.pods).rows()] = True
        racks = cluster.nodes.column(self.rack_label)
        has_data = np.zeros(len(racks.values), np.bool_)
        has_data[racks.codes[named | beside]] = True
        has_data[0] = False  # nodes without the label are in no rack
        levels: Ints = np.where(has_data[rows.take(racks.codes)], RACK, ANYWHERE)
        levels[rows.take(named)] = NODES
        levels[rows.take(beside)] = PODS
        return levels

    def score(self, key: Hint, rows: Rows) -> Ints:
        return MAX_SCORE * (ANYWHERE - self.levels(key, rows)) // ANYWHERE

    def normalise(self, key: Hint, raw: Ints) -> Ints:
        return raw

    def minds(self, key: Hint, other: Pod, cluster: Cluster) -> bool:
        return key.pods is not None and cluster.matcher.matches(key.pods, other)

    def waits(self, key: Hint) -> tuple[float, ...]:
        pods, nodes, rack = (self.wait if each is None else each for each in key.waits)
        return pods if key.pods else 0, nodes if key.nodes else 0, rack

    def describe(self, key: Hint, level: int, open_rows: Mask, cluster: Cluster) -> str:
        rows = np.flatnonzero(open_rows).tolist()
        if level == RACK:
            column = cluster.nodes.column(self.rack_label)
            if racks := {column.values[code] for code in column.codes[rows].tolist() if code}:
                return f"rack {_any_of(sorted(racks))}"
        return f"node {_any_of(sorted(cluster.nodes.names[row] for row in rows))}"

    def reached(self, pod: Pod, row: int, cluster: Cluster) -> Reached | None:
        if (key := self.key(pod, cluster, 0)) is None:
            return None
        level = LEVELS[self.levels(key, Rows.one(cluster, row))[0]]
        return Reached(level, {REACHED: level})

    def ignored(self, pod: Pod, cluster: Cluster) -> str:
        if (hint := hint_of(pod)) is None:
            return ""
        problems = list(hint.problems)
        if unknown := [repr(n[:_LONGEST_NAME]) for n in hint.nodes if cluster.node(n) is None]:
            problems.append(f"{NEAR_NODES}: there is no node {_any_of(unknown)}")
        return "; ".join(problems)


def _any_of(names: Sequence[str]) -> str:
    if len(names) > _NAMED:
        names = [*names[: _NAMED - 1], f"{len(names) - _NAMED + 1:,} others"]
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))
