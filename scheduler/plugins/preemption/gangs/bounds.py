"""The least that preempting can cost on each node where a gang is at stake, for all at once.

This replays `find_among_gangs` on the filters' shortfalls, as the plain bounds do `find_victims`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import gang_of
from scheduler.framework.post_filter import PRIORITY_OFFSET, Cost
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.bounds import in_order, needs_of
from scheduler.plugins.preemption.floors import is_above
from scheduler.plugins.preemption.gangs.stakes import BUDGETS, COUNT, RANK, START, SUM, TOP, Stakes
from scheduler.plugins.preemption.lineup import Lineup
from scheduler.state.arrays import Ints, Mask
from scheduler.state.by_priority import Floats

_SLOT_BITS, _COUNT_BITS, _GUARDED = 8, 20, 2**61  # so that one integer orders a row's units


class Board:
    """The stakes as one preemptor finds them."""

    def __init__(self, attempt: Attempt) -> None:
        cluster = attempt.cluster
        self.attempt, self.stakes = attempt, cluster.pods.tally(Stakes)
        self.stakes.refresh(cluster)
        self._lineup = lineup = cluster.pods.tally(Lineup)
        self._fellows = np.zeros(lineup.priority.shape, np.bool_)
        if (gang := gang_of(attempt.pod)) and (own := self.stakes.footings.get(gang)):
            keys = [pod.key for pod in (*own.staying, *own.leaving)]
            rows = [cluster.pods.row_of[key] for key in keys]
            self._fellows[lineup.slots(keys, rows), rows] = True
        self.contested: Mask = np.logical_or(self.stakes.numbers, self._fellows).max(axis=0)
        self.contested[list(lineup.overfull)] = True

    def barred(self, to_beat: Cost) -> Mask:
        """The slots that are in no set of victims with a lower rank, ties aside."""
        table = self.stakes.table
        is_dear = is_above(table[:4], to_beat._replace(victims=to_beat.victims - 1))
        is_dear |= table[TOP] >= self.attempt.evicts_below
        is_dear[0] = False
        slots: Mask = is_dear[self.stakes.numbers] & ~self.stakes.swappable | self._fellows
        return slots

    def with_better_spares(self, shortfalls: list[tuple[Ints, Ints]]) -> Mask:
        """The rows on which other members than the usual spares may free more."""
        swappable, rows = self.stakes.swappable, np.zeros_like(self.contested)
        is_single = (self.stakes.numbers == 0) & self._lineup.where(
            _is_member, self.attempt.cluster
        )
        for amount, frees in shortfalls:
            least = frees.min(axis=0, where=is_single, initial=np.iinfo(np.int64).max)
            rows |= (frees * swappable).max(axis=0) > np.where(least < amount, least, np.inf)
        return rows

    def cheapest_first(self, rows: Mask) -> Iterator[tuple[Cost, int]]:
        """With the usual spares."""
        lineup, stakes, limit = self._lineup, self.stakes, self.attempt.evicts_below
        is_firm = stakes.table[TOP] >= limit
        is_firm[0] = False
        evictable = (lineup.priority < limit) & ~self._fellows & ~is_firm[stakes.numbers]
        frees, spare, index, uncertain = needs_of(self.attempt, lineup, evictable, rows)
        if not len(index):
            return

        def part(matrix: NDArray[Any]) -> NDArray[Any]:
            """A flat copy, row after row, which sorts fastest."""
            return matrix.T[index].ravel()

        offered, numbers = part(evictable), part(stakes.numbers)
        priority, frees = part(lineup.priority), [part(each) for each in frees]
        slots = len(evictable)
        heads = (stakes.heads.T[index] + slots * np.arange(len(index))[:, None]).ravel()
        # A gang's first slot with a stake stands for its others, and has the marks of all.
        marks = part(evictable & (lineup.guarded_above < limit)).astype(np.int64)
        others = np.flatnonzero(offered & (heads != np.arange(len(heads))))
        np.add.at(marks, heads[others], marks[others])
        others = others[numbers[others] > 0]
        offered[others] = False
        for each in frees:
            np.add.at(each, heads[others], each[others])
        if stakes.table[BUDGETS].any():
            marks = np.maximum(marks, stakes.table[BUDGETS].astype(np.int64)[numbers])
        order = _order(stakes.table, numbers, offered.reshape(-1, slots), priority, marks > 0)
        lost = _replay(order, offered, heads, frees, [each[index] for each in spare])
        at, slot = np.divmod(lost, slots)
        singles = priority[lost], lineup.start_time[slot, index[at]]
        costs = _costs(stakes.table, numbers[lost], marks[lost], singles, at, len(index))
        costs[:, uncertain[index]] = -np.inf
        yield from in_order(self.attempt, costs, index)


def _is_member(pod: Pod) -> bool:
    return pod.gang is not None


def _order(table: Floats, numbers: Ints, offered: Mask, priority: Ints, guarded: Mask) -> Ints:
    """Flat positions, by turns and rows: the dearest unit of each row is put back first."""

    def dearness(rank: Ints, count: Ints | int) -> Ints:
        return ((rank + (PRIORITY_OFFSET + 1) << _COUNT_BITS) + count) << _SLOT_BITS

    of_stakes = dearness(*table[[RANK, COUNT]].astype(np.int64))
    keys = np.where(numbers > 0, of_stakes[numbers], dearness(priority, 0))
    keys[guarded] += _GUARDED
    rows, slots = offered.shape
    keys = np.arange(slots) - keys.reshape(rows, slots) * offered
    keys.sort(axis=1)
    turns = offered.sum(axis=1).max()
    order = (keys[:, :turns] & (2**_SLOT_BITS - 1)) + slots * np.arange(rows)[:, None]
    return np.ascontiguousarray(order.T)


def _replay(order: Ints, offered: Mask, heads: Ints, frees: list[Ints], spare: list[Ints]) -> Ints:
    """The units that cannot stay. A broken gang's spares go with it, and are not counted again."""
    is_lost = np.zeros_like(offered)
    for turn in order:
        is_open = offered[turn] & ~is_lost[heads[turn]]
        stays, needs = is_open.copy(), [each[turn] for each in frees]
        for need, left in zip(needs, spare, strict=True):
            stays &= need <= left
        for need, left in zip(needs, spare, strict=True):
            left -= need * stays  # noqa: PLW2901 (in place)
        is_lost[turn] = is_open ^ stays
    return np.flatnonzero(is_lost)


def _costs(
    table: Floats, numbers: Ints, marks: Ints, singles: tuple[Ints, Floats], at: Ints, rows: int
) -> Floats:
    """The fields of Cost by rows, from the units that are lost `at` them."""
    priority, start = singles
    alone = {TOP: priority, SUM: priority + PRIORITY_OFFSET, COUNT: 1, START: start}
    of = {f: np.where(numbers > 0, table[f, numbers], np.asarray(alone[f])) for f in alone}
    top, oldest = np.full(rows, -np.inf), np.full(rows, np.inf)
    np.maximum.at(top, at, of[TOP])
    np.minimum.at(oldest, at, np.where(of[TOP] == top[at], of[START], np.inf))
    budgets, total, count, jobs = (
        np.bincount(at, each, rows) for each in (marks, of[SUM], of[COUNT], numbers > 0)
    )
    return np.array([budgets, top, total, count, count, jobs, -oldest], np.float64)
