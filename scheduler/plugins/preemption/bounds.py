"""The least that preempting on each node can cost, for all nodes at once.

This replays `find_victims` on the filters' shortfalls, one slot at a time. It only orders the
trials and ends them early: a trial with the real filters confirms whatever is chosen.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import Shortfall
from scheduler.framework.post_filter import PRIORITY_OFFSET, Cost
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.plugins.preemption.lineup import Lineup
from scheduler.state.arrays import Ints, Mask


def cheapest_first(attempt: Attempt, lineup: Lineup, rows: Mask) -> Iterator[tuple[Cost, int]]:
    """Those of the rows on which evicting could work, each with a lower bound of its cost."""
    limit = attempt.evicts_below
    evictable = lineup.priority < limit
    frees, spare, index, uncertain = needs_of(attempt, lineup, evictable, rows)
    if not len(index):
        return
    guarded = evictable & (lineup.guarded_above < limit)
    victims = _replay([guarded, evictable & ~guarded], frees, spare)
    costs = _costs(lineup, victims, guarded)[:, index]
    costs[:, uncertain[index]] = -np.inf
    yield from in_order(attempt, costs, index)


def needs_of(
    attempt: Attempt, lineup: Lineup, evictable: Mask, rows: Mask
) -> tuple[list[Ints], list[Ints], Ints, Mask]:
    """For each shortfall, what the slots free, and what is over with all the evictable gone.

    Then the rows on which evicting could work, and a mask of those that only a trial can judge.
    """
    shortfalls, possible, uncertain = shortfalls_of(attempt)
    possible &= rows
    frees, spare = [], []
    for shortfall in shortfalls:
        if (shortfall.amount[possible] > 0).any():
            frees.append(lineup.frees(shortfall.of, attempt.cluster))
            spare.append((frees[-1] * evictable).sum(axis=0) - shortfall.amount)
            possible &= spare[-1] >= 0
            uncertain |= frees[-1].max(axis=0) >= MAX_AMOUNT
    overfull = list(lineup.overfull)
    possible[overfull], uncertain[overfull] = rows[overfull], True
    return frees, spare, np.flatnonzero(possible), uncertain


def in_order(
    attempt: Attempt, costs: NDArray[np.float64], index: Ints
) -> Iterator[tuple[Cost, int]]:
    """The least first. `costs` holds the fields of Cost by the rows of `index`."""
    ties = attempt.tie_breakers(index)
    # The first is nearly always the last that is needed, and finding it is cheaper than sorting.
    best = np.arange(len(index))
    for criterion in (*costs, ties):
        best = best[criterion[best] == criterion[best].min()]
    yield Cost(*costs[:, best[0]].tolist()), int(index[best[0]])
    for at in np.lexsort((ties, *costs[::-1]))[1:]:
        yield Cost(*costs[:, at].tolist()), int(index[at])


def shortfalls_of(attempt: Attempt) -> tuple[list[Shortfall], Mask, Mask]:
    """Also the rows that evicting could mend, and those that the shortfalls do not describe."""
    filtering = attempt.filtering
    rows = filtering.rows_with_holds()
    shortfalls: list[Shortfall] = []
    possible, uncertain = rows.filled(True), rows.filled(False)
    uncertain[filtering.rows_needing_trial] = True
    described = set()
    for runner, key in filtering.filters:
        if (found := runner.plugin.shortfalls(key, rows)) is not None:
            shortfalls += found
            described.add(runner)
    for refusal in attempt.diagnosis.every:
        if refusal.runner in described:
            continue
        if refusal.reason.evicting_helps:
            uncertain |= refusal.rows
        else:
            possible &= ~refusal.rows
    return shortfalls, possible, uncertain


def _replay(passes: list[Mask], frees: list[Ints], spare: list[Ints]) -> Mask:
    """Puts pods back while there is spare room. Those that cannot stay are the victims."""
    victims = np.zeros_like(passes[0])
    for offered in passes:
        for slot in np.flatnonzero(offered.any(axis=1)):
            stays = offered[slot].copy()
            for needs, left in zip(frees, spare, strict=True):
                stays &= needs[slot] <= left
            for needs, left in zip(frees, spare, strict=True):
                left -= needs[slot] * stays  # noqa: PLW2901 (in place)
            victims[slot] |= offered[slot] ^ stays
    return victims


def _costs(lineup: Lineup, victims: Mask, guarded: Mask) -> NDArray[np.float64]:
    """The fields of Cost by rows. Every value is an integer or a time that a float holds."""
    top = victims.argmax(axis=0), np.arange(victims.shape[1])
    count = victims.sum(axis=0)
    return np.array(
        [
            (victims & guarded).sum(axis=0),
            lineup.priority[top],
            (lineup.priority * victims).sum(axis=0) + count * PRIORITY_OFFSET,
            count,
            count,
            np.zeros_like(count),
            -lineup.start_time[top],
        ],
        np.float64,
    )
