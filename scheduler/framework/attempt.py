"""One pod against the cluster as it is now. Nothing here leaves a change behind."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.diagnosis import Diagnosis
from scheduler.framework.filtering import Filtering, Keyed
from scheduler.framework.nearness import Nearness
from scheduler.framework.plugin import PodError
from scheduler.framework.queues.caps import Excess, excesses
from scheduler.framework.queues.rights import Rights
from scheduler.framework.runner import Runner
from scheduler.framework.steering import Shortlisting
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.leaving import leaving_victims
from scheduler.state.queues.shares import asked_by
from scheduler.state.rows import Rows

_MIN_SAMPLE = 100
_MIXER = np.uint32(0x9E3779B1)


class Attempt:
    def __init__(
        self,
        pod: Pod,
        filtering: Filtering,
        scores: list[tuple[Keyed, int]],
        *,
        nominated_row: int | None,
        seed: int,
        evicts_below: int,
        shortlisting: Sequence[Shortlisting] = (),
        heeds_gangs: bool = False,
        heeds_queues: bool = False,
        nearness: Nearness | None = None,
    ) -> None:
        self.pod = pod
        self.cluster = filtering.cluster
        self.filtering = filtering
        self.nominated_row = nominated_row
        self.scores = scores
        self.nearness = nearness
        self.evicts_below = evicts_below  # the priority that a victim must stay under
        self.heeds_gangs = heeds_gangs  # else victims that are members count as plain pods
        self.effort = 0  # steps of searches for victims among queues
        self._heeds_queues = heeds_queues
        self._seed, self._shortlisting = seed, shortlisting

    @cached_property
    def rights(self) -> Rights | None:
        """None while there is no Queue."""
        if not (self._heeds_queues and self.cluster.shares.is_active):
            return None
        return Rights.of(self.pod, asked_by(self.pod.requests), self.evicts_below, self.cluster)

    @property
    def reach(self) -> int:
        """A priority that every victim stays under, even one that borrows."""
        return self.rights.reach if self.rights else self.evicts_below

    def excesses(self) -> list[Excess]:
        """The caps that are in its way."""
        if self.rights is None or (queue := self.rights.queue) is None:
            return []
        gang = self.pod.gang.gang if self.pod.gang else None
        return excesses(queue, asked_by(self.pod.requests), self.cluster, gang)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.filtering, self.nominated_row)

    def fits_where_nominated(self) -> bool:
        row = self.nominated_row
        return (
            row is not None and bool(self.cluster.nodes.present[row]) and self.filtering.fits(row)
        )

    def awaits_victims(self) -> bool:
        """Whether victims have yet to leave its nominated node, or its full queue."""
        cluster, row = self.cluster, self.nominated_row
        if row is None:
            return False
        is_queued = self.rights is not None and self.rights.queue is not None
        if any(
            (is_queued or pod.priority < self.pod.priority)
            and (pod.key in cluster.evicting or (pod.terminating and pod.preempted))
            for pod in cluster.pods.on(row)
        ):
            return True
        full = {each.share for each in self.excesses()}
        leaving = leaving_victims(cluster) if full else ()
        return any(cluster.shares.is_charged_to_any(pod, full) for pod in leaving)

    def row_being_cleared(self) -> int | None:
        """Its nominated row, if evictions can help there and victims have yet to leave."""
        row = self.nominated_row
        is_it = row is not None and self.awaits_victims() and self.diagnosis.resolvable[row]
        return row if is_it else None

    def feasible(self, percentage: int = 0) -> Ints:
        """The rows that pass, or a sample of them of this percentage of all nodes."""
        self._raise_if_aborted()
        rows = self.filtering.feasible().nonzero()[0]
        wanted = max(_MIN_SAMPLE, self.cluster.nodes.count * percentage // 100)
        if percentage and wanted < len(rows) and self.nearness is None:  # it may miss the nearest
            return np.sort(rows[np.argpartition(self.tie_breakers(rows), wanted)[:wanted]])
        return rows

    def _raise_if_aborted(self) -> None:
        for runner, key in self.filtering.filters:
            if runner.plugin.may_abort(key, self.cluster):
                for refusal in self.diagnosis.first:
                    if refusal.reason.aborts:
                        raise PodError(refusal.reason.text)

    def weighted_scores(self, rows: Ints) -> Iterator[tuple[Runner, Ints | int]]:
        feasible = Rows(self.cluster, rows)
        for (runner, key), weight in self.scores:
            scores = runner.scores(key, feasible)
            if scores is not None:
                yield runner, scores if weight == 1 else scores * weight

    def total_scores(self, rows: Ints) -> Ints | None:
        """Up to a constant. None means that all rows are equal."""
        total = of_all_rows = None
        for (runner, key), weight in self.scores:
            if runner.may_be_flat and runner.is_flat(key):
                continue
            if runner.scores_all_rows:
                of_all_rows = _add(of_all_rows, runner.cached_scores(key), weight)
            else:
                total = _add(total, runner.scores(key, Rows(self.cluster, rows)), weight)
        return total if of_all_rows is None else _add(total, of_all_rows.take(rows), 1)

    def best(self, rows: Ints, extra_points: Ints | None = None) -> int:
        if len(rows) == 1:
            return int(rows[0])
        total = self.total_scores(rows)
        if extra_points is not None:
            total = extra_points if total is None else total + extra_points
        rows = self.shortlist(rows, total)
        return int(rows[self.tie_breakers(rows).argmin()])

    @property
    def is_shortlisted(self) -> bool:
        """Whether a plugin has a say in which of the best nodes wins."""
        return bool(self._shortlisting) or self.nearness is not None

    def shortlist(self, rows: Ints, total: Ints | None) -> Ints:
        """The rows from which the winner is drawn."""
        if self.nearness is not None:
            kept = self.nearness.are_nearest(Rows(self.cluster, rows))
            rows, total = rows[kept], None if total is None else total[kept]
        if not self._shortlisting:
            if total is None:
                return rows
            is_best: Mask = total == total[total.argmax()]
            return rows.take(is_best.nonzero()[0])  # quicker than to index by the mask
        total = np.zeros_like(rows) if total is None else total
        for each in self._shortlisting:
            lots = (self.tie_breakers(rows) >> np.uint32(7) ^ _MIXER) * _MIXER
            kept = each.shortlist(Rows(self.cluster, rows), total, lots)
            rows, total = rows[kept], total[kept]
        return rows

    def tie_breakers(self, rows: Ints) -> NDArray[np.uint32]:
        """A stable hash of seed, pod and node: the same input gives the same choice."""
        pod_hash = np.uint32(crc32(self.pod.key.encode(), self._seed & 0xFFFFFFFF))
        hashes = self.cluster.nodes.name_hashes.take(rows)
        hashes ^= pod_hash
        hashes *= _MIXER
        return hashes


def _add(total: Ints | None, scores: Ints | int | None, weight: int) -> Ints | None:
    if scores is None or isinstance(scores, int):
        return total
    if weight != 1:
        scores = scores * weight
    return scores if total is None else total + scores
