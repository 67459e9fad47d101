"""The victims for one node: those on it, and any elsewhere that a cap makes necessary."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import Plan, importance
from scheduler.framework.queues.caps import Excess
from scheduler.framework.queues.toll import Assessor, Toll
from scheduler.model.pod import Pod
from scheduler.state.mobility import is_stuck
from scheduler.state.trial import Trial

STEPS_PER_NODE, STEPS_IN_ALL = 256, 4096  # past these, a search no longer goes back on a choice
MAX_VICTIMS = 512  # that are chosen one by one


class _Offer(NamedTuple):
    pod: Pod
    frees: tuple[int, ...]  # of each need, and no more than that
    is_stuck: bool


class NodeSearch:
    def __init__(
        self,
        attempt: Attempt,
        assessor: Assessor,
        row: int,
        lacking: Mapping[str, int],
        caps: Sequence[Excess],
    ) -> None:
        """`lacking` is what the node is short of."""
        self._attempt, self._assessor, self._row = attempt, assessor, row
        self._cluster, self._lacking, self._caps = attempt.cluster, lacking, caps
        self._needs = [*lacking.values(), *(each.amount for each in caps)]
        self._short = {*lacking, *(each.resource for each in caps)}
        self._offers: list[_Offer] = []
        self._largest: list[list[int]] = []  # from each position onward
        self._sums: list[list[int]] = []
        self._best: Toll | None = None
        self._last_step = min(attempt.effort + STEPS_PER_NODE, STEPS_IN_ALL)

    def run(self, elsewhere: Sequence[Pod], doomed: Set[str], *, is_summed: bool) -> Plan | None:
        """`is_summed` says that only amounts keep the pod off the node."""
        assessor = self._assessor
        near = {pod.key: pod for pod in (*self._cluster.pods.on(self._row), *elsewhere)}.values()
        chosen = [pod for pod in near if assessor.is_free(pod)]
        others = [pod for pod in near if not assessor.is_free(pod) and assessor.may_go(pod)]
        forced = set(doomed)
        if not is_summed:
            if (in_the_way := self._in_the_way(chosen, others)) is None:
                return None
            forced |= in_the_way
        chosen += [pod for pod in others if pod.key in forced]
        self._line_up([pod for pod in others if pod.key not in forced])
        if toll := assessor.toll(chosen, self._short):
            self._extend(chosen, toll, 0)
        if self._best is None:
            return None
        toll = self._with_reprieves(self._best, doomed)
        return (
            assessor.plan(self._cluster.nodes.names[self._row], toll, self._short)
            if toll.victims
            else None
        )

    def _in_the_way(self, free: list[Pod], others: list[Pod]) -> set[str] | None:
        """Those that must go whoever else does. None if it would not fit even without them all."""
        cluster, fits, found = self._cluster, self._attempt.filtering.fits, set()
        rows = {pod.key: cluster.pods.row_of[pod.key] for pod in others}
        self._attempt.effort += len(others)
        with Trial(cluster) as trial:
            for pod in (*free, *others):
                trial.remove(pod.key)
            if not fits(self._row):
                return None
            for pod in others:
                with Trial(cluster) as alone:
                    alone.place(pod, rows[pod.key])
                    if not fits(self._row):
                        found.add(pod.key)
        return found

    def _frees(self, pod: Pod) -> tuple[int, ...]:
        is_here = self._cluster.pods.row_of[pod.key] == self._row
        charged = self._cluster.shares.lodging(pod).share if self._caps else None
        chain, amount = charged.chain if charged else (), pod.requests.amount
        return (
            *(min(amount(name), need) * is_here for name, need in self._lacking.items()),
            *(min(amount(cap.resource), cap.amount) * (cap.share in chain) for cap in self._caps),
        )

    def _line_up(self, pods: list[Pod]) -> None:
        """The most useful first. Then the lowest priority, one that can move, and the youngest."""

        def preference(offer: _Offer) -> tuple[float, int, bool, float, str]:
            share = sum(a / b for a, b in zip(offer.frees, self._needs, strict=True))
            return -share, offer.pod.priority, offer.is_stuck, -offer.pod.start_time, offer.pod.key

        offers = (_Offer(pod, self._frees(pod), is_stuck(pod, self._cluster)) for pod in pods)
        self._offers = sorted(offers, key=preference)
        largest, sums = [[0] * len(self._needs)], [[0] * len(self._needs)]
        for offer in reversed(self._offers):
            largest.append([max(a, b) for a, b in zip(largest[-1], offer.frees, strict=True)])
            sums.append([a + b for a, b in zip(sums[-1], offer.frees, strict=True)])
        self._largest, self._sums = largest[::-1], sums[::-1]

    def _extend(self, chosen: list[Pod], toll: Toll, start: int) -> None:
        """Depth first, so the first set that it finds is the greedy one."""
        left = list(self._needs)
        for pod in toll.victims:
            left = [a - b for a, b in zip(left, self._frees(pod), strict=True)]
        is_short = max(left, default=0) > 0
        if not is_short and self._fits_without(toll.victims):
            self._best = toll
            return
        taken, tried = {pod.key for pod in toll.victims}, set()
        for at in range(start, len(self._offers) if len(chosen) < MAX_VICTIMS else 0):
            pod, frees, _ = self._offers[at]
            if not self._may_improve(toll, left, at):
                return
            likeness = frees, pod.namespace, pod.priority, pod.gang, tuple(pod.labels.items())
            is_useless = is_short and not any(a and b > 0 for a, b in zip(frees, left, strict=True))
            if pod.key in taken or likeness in tried or is_useless:
                continue
            tried.add(likeness)
            self._attempt.effort += 1
            more = self._assessor.toll([*chosen, pod], self._short)
            if more and (self._best is None or more.rank < self._best.rank):
                self._extend([*chosen, pod], more, at + 1)
                if self._attempt.effort > self._last_step:
                    return

    def _may_improve(self, toll: Toll, left: list[int], at: int) -> bool:
        further = 1
        for need, largest, total in zip(left, self._largest[at], self._sums[at], strict=True):
            if need > 0:
                if need > total:
                    return False
                further = max(further, -(-need // largest))
        budgets, harm, count = toll.rank
        return self._best is None or (budgets, harm, count + further) < self._best.rank

    def _fits_without(self, victims: Sequence[Pod]) -> bool:
        with Trial(self._cluster) as trial:
            for pod in victims:
                trial.remove(pod.key)
            return self._attempt.filtering.fits(self._row)

    def _with_reprieves(self, toll: Toll, doomed: Set[str]) -> Toll:
        """A later choice may have made an earlier one needless. A broken gang counts as one."""
        fates: dict[object, set[str]] = {}
        for pod in sorted(toll.victims, key=lambda pod: (pod.terminating, importance(pod))):
            is_broken = pod.gang is not None and pod.gang.gang in toll.broken
            fates.setdefault(pod.gang.gang if pod.gang and is_broken else pod.key, set()).add(
                pod.key
            )
        frees = {pod.key: self._frees(pod) for pod in toll.victims}
        for keys in fates.values():
            rest = [pod for pod in toll.victims if pod.key not in keys]
            sums = [sum(frees[pod.key][at] for pod in rest) for at in range(len(self._needs))]
            if keys.isdisjoint(doomed) and all(map(int.__ge__, sums, self._needs)):
                fewer = self._assessor.toll(rest, self._short)
                if fewer and self._fits_without(fewer.victims):
                    toll = fewer
        return toll
