"""Runs a user's filter, which may cost a Python call for each node, as seldom as it can."""

from collections.abc import Hashable, Iterable
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.cache import VectorCache
from scheduler.framework.guard.plugin import GuardedPlugin
from scheduler.framework.plugin import Reads, Reason
from scheduler.framework.runner import Runner
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_MAX_NUMBERED = 16_384  # past it numbering starts again, long before an int16 runs out


class GuardedRunner(Runner):
    """It caches the number of each row's reason, so explaining a refusal asks nothing again."""

    def __init__(self, plugin: GuardedPlugin, cluster: Cluster, cache: VectorCache) -> None:
        super().__init__(plugin, cluster, cache)
        self._reasons: list[Reason] = []
        self._number_of: dict[Reason, int] = {}
        self._numbering = Lock()
        self.may_be_flat = False  # its `normalise` may fail, or tell equal scores apart

    def failing(self, key: Hashable) -> Mask | None:
        if not self.row_local:
            return super().failing(key)
        failing: Mask = self._cached_numbers(key) != 0
        return failing

    def refusals(self, key: Hashable, rows: Rows) -> Iterable[tuple[Reason, Mask]]:
        sees_holds = rows.held_against is not None and self.plugin.reads is Reads.AMOUNTS
        if not self.row_local or sees_holds:
            return self.plugin.filter(key, rows)
        numbers = rows.take(self._cached_numbers(key))
        used = np.flatnonzero(np.bincount(numbers)).tolist()
        return [(self._reasons[number - 1], numbers == number) for number in used if number]

    def forget(self) -> None:
        self._cache.forget(self._numbers, self.plugin.score)
        self._reasons.clear()
        self._number_of.clear()

    def _cached_numbers(self, key: Hashable) -> NDArray[np.int16]:
        if len(self._reasons) > _MAX_NUMBERED:
            self.forget()
        numbers = self._cache.get(self._numbers, key, self._log)
        assert numbers is not None
        return numbers

    def _numbers(self, key: Hashable, rows: Rows) -> NDArray[np.int16]:
        numbers = np.zeros(rows.size, np.int16)
        for reason, mask in self.plugin.filter(key, rows):
            with self._numbering:
                if reason not in self._number_of:
                    self._reasons.append(reason)
                    self._number_of[reason] = len(self._reasons)
            numbers[mask] = self._number_of[reason]
        return numbers
