import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Hold, Plugin, Reads, Reason, Shortfall
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

LIMIT_ANNOTATION, GROUP_LABEL = "berth.dev/max-per-node", "berth.dev/max-per-node-group"
MAX_LIMIT = 1000
NO_LIMIT = 2**31

AT_LIMIT = Reason(
    "node(s) had as many pods of the pod's group as are allowed",
    evicting_helps=True,
    lifted_by=Changed.POD_LEFT,
)

_NUMBER = re.compile(r"\s*([0-9]{1,9})\s*")


class Group(NamedTuple):
    namespace: str
    kind: str  # of its controller; empty for a group by label
    name: str


class Key(NamedTuple):
    group: Group
    limit: int


def _group_of(pod: Pod) -> Group | None:
    if name := pod.labels.get(GROUP_LABEL):
        return Group(pod.namespace, "", name)
    return Group(pod.namespace, pod.owner.kind, pod.owner.name) if pod.owner else None


def _limit_of(pod: Pod) -> int | None:
    """None if it is malformed."""
    if (text := pod.annotations.get(LIMIT_ANNOTATION)) is None:
        return NO_LIMIT
    limit = int(number[1]) if (number := _NUMBER.fullmatch(text)) else 0
    return limit if 1 <= limit <= MAX_LIMIT else None


@dataclass(slots=True)
class Members:
    pods: PodSet = field(default_factory=PodSet)
    by_limit: dict[int, PodSet] = field(default_factory=dict)  # those that have one

    def limits(self, own: int, rows: Rows) -> Ints:
        """The strictest on each row, of a newcomer's and the members' there."""
        limits = np.full(rows.cluster.nodes.capacity, own)
        for limit in sorted((each for each in self.by_limit if each < own), reverse=True):
            limits[self.by_limit[limit].rows()] = limit
        return rows.take(limits)

    def counts(self, rows: Rows) -> Ints:
        return rows.take(self.pods.count_by_row(rows.cluster.nodes.capacity))


class Groups:
    def __init__(self) -> None:
        self._members: dict[Group, Members] = {}

    def of(self, group: Group) -> Members:
        return self._members.get(group) or Members()

    def has_limits(self, group: Group) -> bool:
        return group in self._members and bool(self._members[group].by_limit)

    def add(self, pod: Pod, row: int) -> None:
        if group := _group_of(pod):
            members = self._members[group] = self.of(group)
            members.pods.add(pod.key, row)
            if (limit := _limit_of(pod)) and limit != NO_LIMIT:
                members.by_limit.setdefault(limit, PodSet()).add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        if group := _group_of(pod):
            members = self._members[group]
            members.pods.discard(pod.key)
            if (limit := _limit_of(pod)) and limit != NO_LIMIT:
                members.by_limit[limit].discard(pod.key)
                if not members.by_limit[limit]:
                    del members.by_limit[limit]
            if not members.pods:
                del self._members[group]


@dataclass(frozen=True)
class MaxPerNode(Plugin[Key]):
    """Anti-affinity that allows several. As there, a placed member's limit binds newcomers too."""

    reads = Reads.PODS

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        if (limit := _limit_of(pod)) is None:
            return Hold(
                f"the annotation {LIMIT_ANNOTATION} must be a whole number from 1 to {MAX_LIMIT},"
                f" not {pod.annotations[LIMIT_ANNOTATION][:40]!r}"
            )
        if (group := _group_of(pod)) is None:
            needs = (
                f"the annotation {LIMIT_ANNOTATION} needs a controller, or the label {GROUP_LABEL}"
            )
            return None if limit == NO_LIMIT else Hold(needs)
        placed, expected = cluster.pods.tally(Groups), cluster.holds.tally(Groups)
        is_limited = limit != NO_LIMIT or placed.has_limits(group) or expected.has_limits(group)
        return Key(group, limit) if is_limited else None

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        members = rows.cluster.pods.tally(Groups).of(key.group)
        yield AT_LIMIT, members.counts(rows) >= members.limits(key.limit, rows)

    def shortfalls(self, key: Key, rows: Rows) -> list[Shortfall] | None:
        members = rows.cluster.pods.tally(Groups).of(key.group)
        if any(limit < key.limit for limit in members.by_limit):
            return None  # how many must go depends on which do
        return [Shortfall(members.counts(rows) + 1 - key.limit, members.pods)]

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return _group_of(other) == key.group
