"""One plugin, run against one cluster."""

from collections.abc import Hashable, Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.cache import VectorCache
from scheduler.framework.plugin import PercentPlugin, Plugin, Reads, Reason
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.lazy import Lazy
from scheduler.state.one_row import OneRow
from scheduler.state.rows import Rows

_MAX_FLATNESSES = 1024


class Runner:
    """Goes through the cache where the plugin allows it."""

    def __init__(self, plugin: Plugin[Any], cluster: Cluster, cache: VectorCache) -> None:
        self.plugin = plugin
        self.row_local = plugin.reads is not Reads.CLUSTER
        self._cluster = cluster
        self._cache = cache
        self._log = cluster.nodes.log if plugin.reads is Reads.NODE else cluster.log
        self._takes_numbers = plugin.takes_numbers
        self._score = plugin.score
        self._flatness: Lazy[Hashable, bool] = Lazy(self._compare_scores, _MAX_FLATNESSES)
        self._flatness_position = -1  # in the log
        self.may_be_flat = plugin.reads is Reads.NODE
        # Its cached scores are final, so they can be added up before the feasible rows are picked.
        self.scores_all_rows = self.row_local and type(plugin).normalise is cast(
            object, PercentPlugin.normalise
        )

    def failing(self, key: Hashable) -> Mask | None:
        """The rows that the filter refuses, of all rows. None means none."""
        if self.row_local:
            return self._cache.get(self.failing_among, key, self._log, self._takes_numbers)
        return self._union(key, Rows(self._cluster))

    def failing_among(self, key: Hashable, rows: Rows) -> Mask:
        failing = self._union(key, rows)
        return rows.filled(False) if failing is None else failing

    def refuses(self, key: Hashable, row: int) -> bool:
        if self.plugin.reads is Reads.NODE:
            failing = self.failing(key)  # no trial changes it, so the cache has it
            return failing is not None and bool(failing[row])
        if self._takes_numbers:
            return bool(self._union(key, cast(Rows, OneRow(self._cluster, row))))
        return bool(self.failing_among(key, Rows.one(self._cluster, row))[0])

    def refusals(self, key: Hashable, rows: Rows) -> Iterable[tuple[Reason, Mask]]:
        if self.plugin.reads is Reads.NODE:
            failing = self.failing(key)
            if failing is None or not failing.any():
                return ()
        return self.plugin.filter(key, rows)

    def forget(self) -> None:
        """Drops its cached results."""
        self._cache.forget(self.failing_among, self._score)
        self._flatness.clear()

    def scores(self, key: Hashable, feasible: Rows) -> Ints | int | None:
        """From 0 to 100 for each feasible row, or None if the plugin has nothing to say."""
        raw = self.raw_scores(key, feasible)
        return None if raw is None else self.plugin.normalise(key, raw)

    def raw_scores(self, key: Hashable, rows: Rows) -> NDArray[Any] | None:
        if not self.row_local:
            return self.plugin.score(key, rows)
        raw = self.cached_scores(key)
        return None if raw is None else rows.take(raw)

    def cached_scores(self, key: Hashable) -> NDArray[Any] | None:
        """Raw, and of all rows. Only for a plugin that is `row_local`."""
        return self._cache.get(self._score, key, self._log, self._takes_numbers)

    def is_flat(self, key: Hashable) -> bool:
        """Whether all rows score alike. Only for a plugin that `may_be_flat`."""
        if self._flatness_position != self._log.position:
            self._flatness_position = self._log.position
            self._flatness.clear()
        return self._flatness[key]

    def _compare_scores(self, key: Hashable) -> bool:
        raw = self.cached_scores(key)
        return raw is None or not np.count_nonzero(raw != raw[:1])

    def _union(self, key: Hashable, rows: Rows) -> Mask | None:
        failing = None
        for _, mask in self.plugin.filter(key, rows):
            failing = mask if failing is None else failing | mask
        return failing
