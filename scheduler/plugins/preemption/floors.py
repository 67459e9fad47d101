"""The least that any set of victims can cost on each node, for all nodes at once.

Each field of a floor supposes that a set meets the earlier fields exactly: one that does not
ranks behind the floor whatever its later fields are.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import Shortfall
from scheduler.framework.post_filter import PRIORITY_OFFSET, Cost
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.bounds import in_order
from scheduler.plugins.preemption.lineup import NEVER, Lineup
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.mobility import is_stuck_by_itself

_Need = tuple[Ints, Ints]  # how much must go from each row, and what each of its slots frees


def lowest_first(
    attempt: Attempt,
    shortfalls: list[Shortfall],
    rows: Mask,
    to_beat: Cost,
    barred: Mask | None = None,
) -> Iterator[tuple[Cost, int]]:
    """Those of the rows that may have a set that costs less than `to_beat`, with their floors."""
    cluster, limit = attempt.cluster, attempt.evicts_below
    lineup = cluster.pods.tally(Lineup)
    lineup.refresh(cluster)
    if not rows.any():
        return
    span = np.s_[:, : np.flatnonzero(rows)[-1] + 1]
    rows, priority = rows[span[1]], lineup.priority[span]
    needs = [
        (each.amount[span[1]], lineup.frees(each.of, cluster)[span])
        for each in shortfalls
        if (each.amount[span[1]][rows] > 0).any()
    ]
    pool = priority < limit
    if barred is not None:
        pool &= ~barred[span]
    guarded = pool & (lineup.guarded_above[span] < limit)
    broken = _fewest_guarded(needs, pool, guarded)
    pool &= ~guarded | (broken > 0)
    top, lowest, possible = _lowest_top(needs, pool, priority)
    pool &= priority <= top
    needs = [(amount, frees * pool) for amount, frees in needs]
    count = np.ones_like(top)
    for amount, frees in needs:
        count = np.maximum(count, _times(amount, frees.max(axis=0)))

    rough = np.array([broken, top, _least_sum(top, lowest, count), count], np.float64)
    index = np.flatnonzero(rows & possible & ~is_above(rough, to_beat))
    if not len(index):
        return

    def part(matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix[span] if len(index) == len(rows) else matrix.take(index, axis=1)

    count, useful = _fewest([(a[index], part(frees)) for a, frees in needs], part(pool))
    leaving = useful & part(_leaving(lineup, cluster))
    movable = leaving | (useful & ~part(lineup.where(is_stuck_by_itself, cluster)))
    evictions, stuck = (np.maximum(count - _count(each), 0) for each in (leaving, movable))
    useful &= (leaving | (evictions > 0)) & (movable | (stuck > 0)) & part(priority == top)
    youngest = part(lineup.start_time).max(axis=0, where=useful, initial=-np.inf)
    top, lowest = top[index], lowest[index]
    fields = broken[index], top, _least_sum(top, lowest, count), count, evictions, stuck
    yield from in_order(attempt, np.array([*fields, -youngest], np.float64), index)


def _fewest_guarded(needs: list[_Need], pool: Mask, guarded: Mask) -> Ints:
    fewest = np.zeros(pool.shape[1], np.int64)
    if guarded.any():
        for amount, frees in needs:
            of_guarded = frees * guarded
            rest = amount - (frees * pool).sum(axis=0) + of_guarded.sum(axis=0)
            fewest = np.maximum(fewest, _times(rest, of_guarded.max(axis=0)))
        fewest = np.maximum(fewest, ~(pool & ~guarded).any(axis=0))
    return fewest


def _lowest_top(needs: list[_Need], pool: Mask, priority: Ints) -> tuple[Ints, Ints, Mask]:
    """Takes pods from the least important up. Also the first's priority, and if they suffice."""
    top, lowest = np.zeros(pool.shape[1], np.int64), np.full(pool.shape[1], NEVER)
    lacking = [amount.copy() for amount, _ in needs]
    is_short = np.ones(pool.shape[1], np.bool_)
    for slot in np.flatnonzero(pool.any(axis=1))[::-1]:
        np.copyto(top, priority[slot], where=is_short & pool[slot])
        np.minimum(lowest, priority[slot], out=lowest, where=pool[slot])
        is_short = lowest == NEVER
        for left, (_, frees) in zip(lacking, needs, strict=True):
            left -= frees[slot] * pool[slot]  # noqa: PLW2901 (in place)
            is_short |= left > 0
    return top, np.minimum(lowest, top), ~is_short


def _fewest(needs: list[_Need], pool: Mask) -> tuple[Ints, Mask]:
    """How many pods it takes at least, and which could be in a set of just so many."""
    count = np.ones(pool.shape[1], np.int64)
    totals = []  # per need, what each row's largest 0, 1, 2... pods free
    for amount, frees in needs:
        totals.append([np.zeros_like(amount), frees.max(axis=0)])
    if any((total[1] < amount).any() for total, (amount, _) in zip(totals, needs, strict=True)):
        largest = [np.sort(frees.T, axis=1).T[::-1] for _, frees in needs]
        for taken in range(1, len(pool)):
            short = [t[taken] < amount for t, (amount, _) in zip(totals, needs, strict=True)]
            if not np.any(short):
                break
            count += np.any(short, axis=0)
            for total, sizes in zip(totals, largest, strict=True):
                total.append(total[taken] + sizes[taken])
    useful = pool.copy()
    for total, (amount, frees) in zip(totals, needs, strict=True):
        useful &= frees >= amount - np.array(total)[count - 1, np.arange(len(count))]
    too_few = _count(useful) < count
    return count + too_few, useful | (pool & too_few)


def _least_sum(top: Ints, lowest: Ints, count: Ints) -> Ints:
    return top + (count - 1) * lowest + count * PRIORITY_OFFSET


def _leaving(lineup: Lineup, cluster: Cluster) -> Mask:
    leaving = lineup.where(_is_terminating, cluster).copy()
    keys = [key for key in cluster.evicting if key in cluster.pods.row_of]
    rows = [cluster.pods.row_of[key] for key in keys]
    leaving[lineup.slots(keys, rows), rows] = True
    return leaving


def _is_terminating(pod: Pod) -> bool:
    return pod.terminating


def _count(slots: Mask) -> Ints:
    total: Ints = slots.sum(axis=0, dtype=np.uint8).astype(np.int64)  # MAX_SLOTS fits a byte
    return total


def _times(amount: Ints, size: Ints) -> Ints:
    """How often the size must be taken to reach the amount."""
    return -(-amount // np.maximum(size, 1))


def is_above(fields: NDArray[np.float64], cost: Cost) -> Mask:
    above = np.zeros(fields.shape[1], np.bool_)
    for field, limit in reversed(list(zip(fields, cost, strict=False))):
        above = (field > limit) | ((field == limit) & above)
    return above
