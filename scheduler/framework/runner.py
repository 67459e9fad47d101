"""One plugin, run against one cluster."""

from collections.abc import Hashable, Iterable
from typing import Any

from numpy.typing import NDArray

from scheduler.framework.cache import VectorCache
from scheduler.framework.plugin import Plugin, Reads, Reason
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


class Runner:
    """Goes through the cache where the plugin allows it."""

    def __init__(self, plugin: Plugin[Any], cluster: Cluster, cache: VectorCache) -> None:
        self.plugin = plugin
        self.row_local = plugin.reads is not Reads.CLUSTER
        self._cluster = cluster
        self._cache = cache
        self._log = cluster.nodes.log if plugin.reads is Reads.NODE else cluster.log

    def failing(self, key: Hashable) -> Mask | None:
        """The rows that the filter refuses, of all rows. None means none."""
        if self.row_local:
            return self._cache.get(self.failing_among, key, self._log)
        return self._union(key, Rows(self._cluster))

    def failing_among(self, key: Hashable, rows: Rows) -> Mask:
        failing = self._union(key, rows)
        return rows.filled(False) if failing is None else failing

    def refusals(self, key: Hashable, rows: Rows) -> Iterable[tuple[Reason, Mask]]:
        if self.plugin.reads is Reads.NODE:
            failing = self.failing(key)
            if failing is None or not failing.any():
                return ()
        return self.plugin.filter(key, rows)

    def forget(self) -> None:
        """Drops its cached results."""
        self._cache.forget(self.failing_among, self.plugin.score)

    def scores(self, key: Hashable, feasible: Rows) -> Ints | int | None:
        """From 0 to 100 for each feasible row, or None if the plugin has nothing to say."""
        raw = self.raw_scores(key, feasible)
        return None if raw is None else self.plugin.normalise(key, raw)

    def raw_scores(self, key: Hashable, rows: Rows) -> NDArray[Any] | None:
        if not self.row_local:
            return self.plugin.score(key, rows)
        raw = self._cache.get(self.plugin.score, key, self._log)
        return None if raw is None else rows.take(raw)

    def _union(self, key: Hashable, rows: Rows) -> Mask | None:
        failing = None
        for _, mask in self.plugin.filter(key, rows):
            failing = mask if failing is None else failing | mask
        return failing
