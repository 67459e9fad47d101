"""Running a pod's filters, with the room that other pods hold taken into account.

A node on which room is held must pass both with its holders added and without them, since a pod
that is only expected may never come to satisfy an affinity.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from scheduler.framework.plugin import Reads
from scheduler.framework.runner import Runner
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows
from scheduler.state.trial import Trial

Keyed = tuple[Runner, Hashable]


class Filtering:
    def __init__(self, cluster: Cluster, filters: list[Keyed], priority: int) -> None:
        self.cluster = cluster
        self.filters = filters
        self.priority = priority
        self.meets_holds = cluster.holds.any_against(priority)

    def feasible(self) -> Mask:
        failing = ~self.cluster.nodes.present
        for runner, key in self.filters:
            mask = runner.failing(key)
            if mask is not None:
                failing |= mask
        if self.meets_holds:
            self._exclude_held(failing)
        return ~failing

    def fits(self, row: int) -> bool:
        """Whether the pod passes on this row as the cluster is now, inside a trial or not."""
        if self.meets_holds and row in self.cluster.holds.by_row:
            with self.holders_placed(row):
                if not self.passes(row):
                    return False
        return self.passes(row)

    def rows_with_holds(self) -> Rows:
        """All rows, with held amounts counted as requested."""
        return Rows(self.cluster, held_against=self.priority if self.meets_holds else None)

    @cached_property
    def rows_needing_trial(self) -> list[int]:
        """The rows whose holders matter by more than their amounts, such as by their labels."""
        cluster = self.cluster
        minding = [
            (runner.plugin.minds, key)
            for runner, key in self.filters
            if runner.plugin.reads in (Reads.PODS, Reads.CLUSTER)
        ]
        if not minding or not self.meets_holds:
            return []
        return sorted(
            {
                cluster.holds.row_of[holder.key]
                for holder in cluster.holds.by_key.values()
                if holder.priority >= self.priority
                and any(minds(key, holder, cluster) for minds, key in minding)
            }
        )

    @contextmanager
    def holders_placed(self, row: int) -> Iterator[None]:
        with Trial(self.cluster) as trial:
            for holder in self.cluster.holds.against(self.priority, row):
                trial.place(holder, row)
            yield

    def passes(self, row: int) -> bool:
        """Like `fits`, but blind to holds."""
        return not any(runner.refuses(key, row) for runner, key in self.filters)

    def _exclude_held(self, failing: Mask) -> None:
        if failing.all():
            return
        open_rows = np.flatnonzero(~failing)
        rows = Rows(self.cluster, open_rows, held_against=self.priority)
        for runner, key in self.filters:
            if runner.plugin.reads is Reads.AMOUNTS:
                failing[open_rows] |= runner.failing_among(key, rows)
        for row in self.rows_needing_trial:
            failing[row] = failing[row] or not self.fits(row)
