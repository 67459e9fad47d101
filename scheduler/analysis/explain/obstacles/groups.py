"""MaxPerNode."""

from collections.abc import Iterator

from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, part
from scheduler.plugins.max_per_node import GROUP_LABEL, LIMIT_ANNOTATION, NO_LIMIT, Groups, Key
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    cluster, key = refusing.cluster, refusing.key
    assert isinstance(key, Key)
    members, every = cluster.pods.tally(Groups).of(key.group), Rows(cluster)
    counts, limits = members.counts(every), members.limits(key.limit, every)
    theirs = members.limits(NO_LIMIT, every)

    def detail(rows: Ints) -> Detail:
        text = occupants.against_limit(counts[rows], limits[rows])
        return Detail(text, occupants.near([members.pods], rows, cluster))

    def options(row: int) -> Options:
        there = [pod for pod in cluster.pods.on(row) if refusing.plugin.minds(key, pod, cluster)]
        removals = occupants.fewest_removals(refusing, there, int(counts[row] + 1 - limits[row]))
        if counts[row] >= theirs[row]:  # the pod's own annotation cannot lift that
            return removals
        return [[_raising(int(counts[row]) + 1)], *removals]

    _, kind, name = key.group
    group = f"{kind} {name}" if kind else f"{GROUP_LABEL}={name}"
    yield Obstacle(
        refusing.plugin.name,
        f"at its limit on pods of {group}",
        refusing.failing(key),
        Weight.OCCUPIED,
        detail,
        options,
        spares_new_nodes=True,
    )


def _raising(limit: int) -> Remedy:
    def apply(draft: Draft) -> None:
        part(draft.pod, "metadata", "annotations")[LIMIT_ANNOTATION] = str(limit)

    return Remedy.plain(LIMIT_ANNOTATION, f"raise {LIMIT_ANNOTATION} to {limit}", 3, apply)
