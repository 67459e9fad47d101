"""One demand's outcome on every row, patched as devices come and go."""

from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Reason
from scheduler.plugins.dynamic_resources.budget import ExhaustedError
from scheduler.plugins.dynamic_resources.offers import Offer, Offers
from scheduler.plugins.dynamic_resources.reach import Reach
from scheduler.plugins.dynamic_resources.solver import CANNOT_ALLOCATE, TIMED_OUT, Solver
from scheduler.state.arrays import Ints, Mask
from scheduler.state.rows import Rows

T = TypeVar("T", bound=Hashable)

_FITS, _CANNOT, _UNSEEN = range(3)
_MAX_REASONS, _MAX_NEWS = 32, 4096


class _Numbering(Generic[T]):
    def __init__(self, *first: T) -> None:
        self.values = list(first)
        self._numbers = {value: number for number, value in enumerate(first)}

    def number(self, value: T) -> int:
        number = self._numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


class Outcomes:
    def __init__(self, reach: Reach, offers: Offers, solver: Solver) -> None:
        self.reach = reach
        self._offers, self._solver = offers, solver
        size = len(reach.local)
        self._known_offers: _Numbering[Offer] = _Numbering(())
        unseen = TIMED_OUT._replace(lifted_by=Changed.ANYTHING)
        self._reasons: _Numbering[Reason | None] = _Numbering(None, CANNOT_ALLOCATE, unseen)
        self._local_offer: Ints = np.zeros(size, np.int64)
        self._group_offer: list[int] = []
        self._shared_offers: dict[int, Offer] = {}
        self._outcome: Ints = np.full(size, _UNSEEN)
        self._stale_rows, self._stale_pools = set(range(size)), set[int]()
        self._changed_pools: set[int] = set()
        self._groups_changed = False
        self._solved: dict[tuple[int, int], int] = {}  # by a local and a shared offer
        self._positions = reach.row_log.position, reach.shared_log.position
        self.is_finished = False

    @property
    def is_bloated(self) -> bool:
        return len(self._known_offers.values) + len(self._solved) > 8 * len(self._outcome) + 1024

    def catch_up(self) -> None:
        """As far as the attempt's allowance goes."""
        reach = self.reach
        positions = reach.row_log.position, reach.shared_log.position
        if positions == self._positions and self.is_finished:
            return
        rows = reach.row_log.since(self._positions[0], _MAX_NEWS)
        pools = reach.shared_log.since(self._positions[1], _MAX_NEWS)
        self._positions, self.is_finished = positions, False
        self._stale_rows.update(range(len(reach.local)) if rows is None else rows)
        self._stale_pools.update(range(len(reach.shared)) if pools is None else pools)
        self._stale_pools.update(range(len(self._shared_offers), len(reach.shared)))
        try:
            if self._stale_pools or len(self._group_offer) < len(reach.groups):
                self._renew_groups()
            self._renew_rows()
            self.is_finished = True
        except ExhaustedError:
            self._outcome[list(self._stale_rows)] = _UNSEEN

    def refusals(self, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        outcome = rows.take(self._outcome)
        if len(self._reasons.values) == _UNSEEN + 1 and self.is_finished:
            yield CANNOT_ALLOCATE, outcome == _CANNOT
            return
        numbers = (np.flatnonzero(np.bincount(outcome)[1:]) + 1).tolist()
        for number in numbers[:_MAX_REASONS]:
            yield self._reason(number), outcome == number
        for aborts in (False, True):  # a mask for each of thousands would take too long
            if rest := [n for n in numbers[_MAX_REASONS:] if self._reason(n).aborts == aborts]:
                yield self._reason(rest[0]), np.isin(outcome, rest)

    def may_abort(self) -> bool:
        if len(self._reasons.values) == _UNSEEN + 1 and self.is_finished:
            return False
        numbers = np.flatnonzero(np.bincount(self._outcome)[1:]) + 1
        return any(self._reason(number).aborts for number in numbers.tolist())

    def _reason(self, number: int) -> Reason:
        reason = self._reasons.values[number]
        assert reason is not None
        if number == _UNSEEN and self._outcome.all():
            # As an error it is tried again soon, and asks no autoscaler for nodes.
            return reason._replace(aborts=True)
        return reason

    def _renew_groups(self) -> None:
        reach, changed = self.reach, self._changed_pools
        for place in sorted(self._stale_pools):
            try:
                offer = self._offers.of([reach.shared[place]])
            except ExhaustedError:
                self._outcome[:], self._groups_changed = _UNSEEN, True
                raise
            if offer != self._shared_offers.get(place):
                self._shared_offers[place] = offer
                changed.add(place)
            self._stale_pools.remove(place)
        known = len(self._group_offer)
        if changed or known < len(reach.groups):
            self._group_offer += [0] * (len(reach.groups) - known)
            is_changed = np.zeros(len(reach.groups), np.bool_)
            for group, places in enumerate(reach.groups):
                if group >= known or not changed.isdisjoint(places):
                    offer = tuple(chain.from_iterable(self._shared_offers[at] for at in places))
                    self._group_offer[group] = self._known_offers.number(offer)
                    is_changed[group] = True
            changed.clear()
            self._outcome[is_changed[reach.group_of]] = _UNSEEN
            self._groups_changed = True

    def _renew_rows(self) -> None:
        if self._groups_changed:
            unseen = self._outcome == _UNSEEN
            unseen[list(self._stale_rows)] = False
            self._solve_alike(np.flatnonzero(unseen))
            self._groups_changed = False
        reach = self.reach
        for row in sorted(self._stale_rows):
            group = int(reach.group_of[row])
            local = self._known_offers.number(self._offers.of(reach.local[row], are_all=not group))
            self._outcome[row] = self._solve(local, self._group_offer[group])
            self._local_offer[row] = local
            self._stale_rows.remove(row)

    def _solve_alike(self, rows: Ints) -> None:
        """For rows whose own pools are as they were. Most have the same offers as others."""
        base = len(self._known_offers.values)
        shared = np.array(self._group_offer)[self.reach.group_of[rows]]
        pairs = self._local_offer[rows] * base + shared
        distinct = np.unique(pairs)
        outcomes = np.full(len(distinct), _UNSEEN)
        try:
            for index, pair in enumerate(distinct.tolist()):
                outcomes[index] = self._solve(*divmod(pair, base))
        finally:
            self._outcome[rows] = outcomes[np.searchsorted(distinct, pairs)]

    def _solve(self, local: int, shared: int) -> int:
        outcome = self._solved.get((local, shared))
        if outcome is None:
            offers = self._known_offers.values
            answer = self._solver.solve(offers[local] + offers[shared])
            outcome = self._reasons.number(answer) if isinstance(answer, Reason) else _FITS
            self._solved[local, shared] = outcome
        return outcome
