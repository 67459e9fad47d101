"""One trial: nodes go in a random order, until the pods no longer fit."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from scheduler.analysis.capacity.load import Load, Stuck
from scheduler.model.amounts import noun
from scheduler.state.arrays import Mask

MAX_POOLS = 16
_STEPS = 200  # the search is exact to one part in this many of the nodes

Amounts = dict[str, tuple[int, list[int]]]


class Bound(NamedTuple):
    nodes: int
    resource: str


class Shrunk(NamedTuple):
    nodes: Mask  # a repack on these has succeeded
    limits: list[str]  # what kept each pool from being smaller


def precision(nodes: int) -> int:
    return max(1, nodes // _STEPS)


def by_sums(amounts: Amounts, kept: Mask, order: Callable[[list[int]], Iterable[int]]) -> Bound:
    """The fewest nodes besides those kept, taken in `order` of their room, that have enough."""
    best = Bound(0, "")
    for resource, (asked, room) in amounts.items():
        have = sum(room[place] for place in kept.nonzero()[0])
        needed = bisect_left(list(accumulate(order(room), initial=have)), asked)
        if needed > best.nodes:
            best = Bound(needed, resource)
    return best


def shrink(
    load: Load, amounts: Amounts, dice: Random, first_stuck: Callable[[Mask], Stuck | None]
) -> Shrunk:
    """Once a pod is stuck, the nodes that it could use stay, and the others go on being removed.

    Otherwise one full pool, such as a few nodes with GPUs, would keep all the rest.
    """
    kept, limits = load.kept.copy(), []
    order: list[int] = (load.usable & ~kept).nonzero()[0].tolist()
    dice.shuffle(order)
    for _ in range(MAX_POOLS):
        bound = by_sums(amounts, kept, lambda room: [room[place] for place in order])  # noqa: B023
        size, stuck = _search(kept, order, bound.nodes, first_stuck)
        if not size or not (stuck or bound.resource):
            order = order[:size]
            break
        if stuck:
            pool, limit = load.eligible(stuck.pod), stuck.reason
        else:
            pool = np.array(amounts[bound.resource][1]) > 0
            limit = f"the sum of requests for {noun(bound.resource)}"
        limits.append(limit)
        pool[order[size - 1]] = True
        kept[[place for place in order[:size] if pool[place]]] = True
        order = [place for place in order[:size] if not pool[place]]
    kept[order] = True
    return Shrunk(kept, limits)


def _search(
    kept: Mask, order: list[int], least: int, first_stuck: Callable[[Mask], Stuck | None]
) -> tuple[int, Stuck | None]:
    """The length of a prefix that fits, and the pod that was stuck in a shorter one.

    The whole is known to fit. The answer is most often near `least`, so the steps grow from there.
    """
    step = stride = precision(len(order))
    failed, fitted, stuck = min(least, len(order)) - 1, len(order), None
    while fitted - failed > step:
        size = failed + min(stride, (fitted - failed) // 2)
        chosen = kept.copy()
        chosen[order[:size]] = True
        if found := first_stuck(chosen):
            failed, stuck, stride = size, found, stride * 2
        else:
            fitted = size
    return fitted, stuck
