"""What each placed member takes along when it is evicted, kept up to date gang by gang."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scheduler.framework.gangs.breaking import Footing, footing_of, is_leader
from scheduler.framework.overdraft import overdrawn_by
from scheduler.framework.post_filter import PRIORITY_OFFSET
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.lineup import BudgetWatch, Lineup
from scheduler.state.cluster import Cluster

# The rows of `Stakes.table`. The first four are the first four fields of a Cost.
BUDGETS, TOP, SUM, COUNT, START, RANK = range(6)


@dataclass(frozen=True, eq=False, slots=True)
class Stake:
    """Pods that go as one: a whole gang, or the leader of one that counts as plain pods."""

    number: int  # its column in the table
    breaks: GangKey | None
    pods: tuple[Pod, ...]  # the most important first
    overdrawn: set[str]
    rank: int  # the priority by which it gets its chance to stay

    def least_cost(self) -> tuple[int, int, int, int]:
        total = sum(pod.priority + PRIORITY_OFFSET for pod in self.pods)
        return len(self.overdrawn), self.pods[0].priority, total, len(self.pods)


class Stakes:
    """A tally. Only `refresh` changes what it shows, so that holds throughout a trial."""

    def __init__(self) -> None:
        self.footings: dict[GangKey, Footing] = {}
        # For the members that are not spare. On each node, the least important are the spares.
        self.by_member: dict[str, Stake] = {}
        self.table = np.zeros((RANK + 1, 1))  # column 0 stands for no stake
        self._free: list[int] = []
        self._released: dict[GangKey | str, int] = {}  # a stake that comes back keeps its number
        self._swappable: set[str] = set()  # could be spare in another's place
        self._beside: dict[str, Stake] = {}  # for spares on a node where their gang is at stake
        self._moved: dict[str, tuple[Pod, int] | None] = {}  # members, as they were at `refresh`
        self._stale_rows: set[int] = set()
        self._evicting: set[str] = set()
        self._budgets = BudgetWatch()
        self._groups: dict[str, tuple[int, bool]] = {}
        self._group_of: dict[GangKey, object] = {}
        self._succeeded: dict[GangKey, int] = {}
        self._reset((0, 0))

    def add(self, pod: Pod, row: int) -> None:
        self._stale_rows.add(row)
        if (
            pod.gang
            and (was := self._moved.setdefault(pod.key, None))
            and was[0] is pod
            and was[1] == row
        ):
            del self._moved[pod.key]  # a trial is undone

    def remove(self, pod: Pod, row: int) -> None:
        self._stale_rows.add(row)
        if pod.gang and self._moved.setdefault(pod.key, (pod, row)) is None:
            del self._moved[pod.key]

    def refresh(self, cluster: Cluster) -> None:
        lineup = cluster.pods.tally(Lineup)
        lineup.refresh(cluster)
        if self.numbers.shape != lineup.priority.shape:
            self._reset(lineup.priority.shape)
            self._stale_rows.update(cluster.pods.by_row)
        stale = sorted(set(self._changed(cluster)))
        # A pod may have moved from one to another, so all are forgotten before any is assessed.
        before = {key: marks for gang in stale for key, marks in self._forget(gang).items()}
        for gang in stale:
            for pod in self._assess(gang, cluster).staying:
                before.setdefault(pod.key, (0, False, False))
        self._free += self._released.values()
        self._released.clear()
        row_of = cluster.pods.row_of
        self._stale_rows.update(
            row_of[key] for key in before if key in row_of and before[key] != self._marks(key)
        )
        for row in self._stale_rows:
            self._write_row(lineup.keys_on(row), row)
        self._moved.clear()
        self._stale_rows.clear()

    def _changed(self, cluster: Cluster) -> Iterator[GangKey]:
        """No tally hears of planned evictions, budgets, PodGroups or succeeded members."""
        yield from (was[0].gang.gang for was in self._moved.values() if was and was[0].gang)
        evicting = self._evicting ^ cluster.evicting
        for key in (*self._moved, *evicting, *self._budgets.changed_pods(cluster)):
            if (pod := cluster.pods.by_key.get(key)) and pod.gang:
                yield pod.gang.gang
        self._evicting = set(cluster.evicting)
        served = {api: cluster.objects(kind) for api, kind in POD_GROUPS.items()}
        groups = {api: (each.generation, each.is_served) for api, each in served.items()}
        if groups != self._groups:
            self._groups = groups
            yield from (g for g, seen in self._group_of.items() if _group(g, cluster) != seen)
        yield from (g for g, seen in self._succeeded.items() if _succeeded(g, cluster) != seen)

    def _assess(self, gang: GangKey, cluster: Cluster) -> Footing:
        footing = footing_of(gang, cluster)
        if footing.staying or footing.leaving:
            self.footings[gang] = footing
        if footing.staying:
            if gang.api in POD_GROUPS:
                self._group_of[gang] = _group(gang, cluster)
            if count := _succeeded(gang, cluster):
                self._succeeded[gang] = count
            self._mark(gang, footing, cluster)
        return footing

    def _forget(self, gang: GangKey) -> dict[str, tuple[int, bool, bool]]:
        """Gives its members' marks."""
        self._group_of.pop(gang, None)
        self._succeeded.pop(gang, None)
        footing = self.footings.pop(gang, None)
        marks = {pod.key: self._marks(pod.key) for pod in (footing.staying if footing else ())}
        stakes = [self.by_member.pop(key) for key in marks if key in self.by_member]
        self._released.update({s.breaks or s.pods[0].key: s.number for s in stakes})
        for key in marks:
            self._swappable.discard(key)
            self._beside.pop(key, None)
        return marks

    def _marks(self, key: str) -> tuple[int, bool, bool]:
        stake = self.by_member.get(key)
        return stake.number if stake else 0, key in self._swappable, key in self._beside

    def _mark(self, gang: GangKey, footing: Footing, cluster: Cluster) -> None:
        rank = footing.staying[0].priority
        if not footing.is_job:
            for leader in filter(is_leader, footing.staying):
                self.by_member[leader.key] = self._enter(None, (leader,), rank, cluster)
            return
        stake = None
        by_row: dict[int, list[Pod]] = {}
        for pod in reversed(footing.staying):
            by_row.setdefault(cluster.pods.row_of[pod.key], []).append(pod)
        for there in by_row.values():
            spares = {pod.key for pod in footing.spares(there)}
            for pod in there:
                if pod.key not in spares:
                    stake = stake or self._enter(gang, footing.staying, rank, cluster)
                    self.by_member[pod.key] = stake
                    if spares and footing.spares([pod]):
                        self._swappable.add(pod.key)
            if stake and len(spares) < len(there):
                self._beside.update(dict.fromkeys(spares, stake))

    def _enter(
        self, gang: GangKey | None, pods: tuple[Pod, ...], rank: int, cluster: Cluster
    ) -> Stake:
        if not self._free:
            size = self.table.shape[1]
            self._free += range(size, 2 * size)
            self.table = np.hstack([self.table, np.zeros_like(self.table)])
        number = self._released.pop(gang or pods[0].key, 0) or self._free.pop()
        stake = Stake(number, gang, pods, overdrawn_by(pods, cluster), rank)
        self.table[:, stake.number] = *stake.least_cost(), pods[0].start_time, rank
        return stake

    def _reset(self, shape: tuple[int, ...]) -> None:
        """By the slots and rows of the Lineup."""
        self.numbers = np.zeros(shape, np.int64)
        self.heads = np.zeros(shape, np.uint8)  # of a gang's members, the first with a stake
        self.swappable = np.zeros(shape, np.bool_)

    def _write_row(self, keys: list[str], row: int) -> None:
        self.numbers[:, row] = self.swappable[:, row] = 0
        self.heads[:, row] = np.arange(len(self.heads))
        heads: dict[Stake, int] = {}
        for slot, key in enumerate(keys):
            if stake := self.by_member.get(key):
                self.numbers[slot, row] = stake.number
                self.heads[slot, row] = heads.setdefault(stake, slot)
                self.swappable[slot, row] = key in self._swappable
        for slot, key in enumerate(keys if heads else ()):
            if stake := self._beside.get(key):
                self.heads[slot, row] = heads[stake]


def _group(gang: GangKey, cluster: Cluster) -> object:
    groups = cluster.objects(POD_GROUPS[gang.api])
    group = groups.by_key.get(str(gang))
    return groups.is_served, group and (group.minimum, group.roles, group.problem)


def _succeeded(gang: GangKey, cluster: Cluster) -> int:
    roster = cluster.gangs.by_key.get(gang)
    return len(roster.succeeded) if roster else 0
