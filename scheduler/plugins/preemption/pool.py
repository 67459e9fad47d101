"""The pods that a search on one node picks from, and what picking from them takes at least."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import add
from typing import NamedTuple, TypeVar

from scheduler.plugins.preemption.harm import Candidate

T = TypeVar("T", int, float)

_WHOLE = 1 << 20  # the share of a pod that meets one need alone


class Offer(NamedTuple):
    candidate: Candidate
    frees: tuple[int, ...]  # of each need, and no more than that


class Pool:
    """The largest first. Each list says something of the offers from a position onward."""

    def __init__(self, offers: Iterable[Offer], needs: Sequence[int], top: int) -> None:
        self._needs = needs
        shared = sorted(
            (
                (sum(-(-a * _WHOLE // b) for a, b in zip(o.frees, needs, strict=True)), o)
                for o in offers
            ),
            key=lambda pair: (-pair[0], *_preference(pair[1].candidate)),
        )
        self.offers = [offer for _, offer in shared]
        self._shares_before = [0, *accumulate(share for share, _ in shared)]
        candidates = [offer.candidate for offer in self.offers]
        self._columns = []
        for frees in zip(*(offer.frees for offer in self.offers), strict=True):
            guarded = [a * each.guarded for a, each in zip(frees, candidates, strict=True)]
            unguarded = [a - b for a, b in zip(frees, guarded, strict=True)]
            self._columns.append(
                (_onward(max, frees), _onward(add, unguarded), _onward(max, guarded))
            )
        self.lowest = _onward(min, [each.pod.priority for each in candidates])
        self.leaving = _onward(add, [int(not each.staying) for each in candidates])
        self.movable = _onward(add, [int(not each.stuck) for each in candidates])
        starts = [e.pod.start_time if e.pod.priority == top else -math.inf for e in candidates]
        self.youngest_at_top = _onward(max, starts)

    def fewest(self, position: int, lacking: Sequence[int], guarded: int) -> int | None:
        """A lower bound of the further victims, of which so many may be guarded, if any will do."""
        fewest, share = 1, 0
        for left, need, (largest, unguarded, largest_guarded) in zip(
            lacking, self._needs, self._columns, strict=True
        ):
            if left > 0:
                if left > unguarded[position] + guarded * largest_guarded[position]:
                    return None
                fewest = max(fewest, -(-left // largest[position]))
                share += left * _WHOLE // need
        before = self._shares_before
        fewest = max(fewest, bisect_left(before, before[position] + share, position) - position)
        return fewest if position + fewest <= len(self.offers) else None


def _preference(each: Candidate) -> tuple[int, bool, bool, float]:
    return each.pod.priority, each.staying, each.stuck, -each.pod.start_time


def _onward(combine: Callable[[T, T], T], values: Sequence[T]) -> list[T]:
    return list(accumulate(reversed(values), combine))[::-1]
