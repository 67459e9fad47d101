"""Why nodes were refused. It is worked out only when no node fits, or when someone asks."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from scheduler.framework.filtering import Filtering
from scheduler.framework.plugin import Reason
from scheduler.framework.runner import Runner
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows


class Refusal(NamedTuple):
    runner: Runner
    key: Hashable
    reason: Reason
    rows: Mask


class Diagnosis:
    """As in kube-scheduler, a node is reported under the first plugin that refuses it."""

    def __init__(self, filtering: Filtering, nominated_row: int | None) -> None:
        self._filtering = filtering
        present = filtering.cluster.nodes.present
        self.node_count = filtering.cluster.nodes.count
        self.every: list[Refusal] = _sparing(nominated_row, self._with_holders())
        self.first, unexplained = _first_refusals(self.every, present)
        if filtering.meets_holds and unexplained.any():
            without_holders = _sparing(nominated_row, self._refusals(Rows(filtering.cluster)))
            self.first += _first_refusals(without_holders, unexplained)[0]
            self.every += without_holders
        # The rows on which evicting pods might help.
        self.resolvable: Mask = present.copy()
        for refusal in self.first:
            if not refusal.reason.evicting_helps:
                self.resolvable &= ~refusal.rows

    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for refusal in self.first:
            counts[refusal.reason.text] += int(np.count_nonzero(refusal.rows))
        return counts

    def sentence(self) -> str:
        return unavailable(self.node_count, self.counts())

    def _refusals(self, rows: Rows) -> list[Refusal]:
        return [
            Refusal(runner, key, reason, mask)
            for runner, key in self._filtering.filters
            for reason, mask in runner.refusals(key, rows)
            if mask.any()
        ]

    def _with_holders(self) -> list[Refusal]:
        filtering, cluster = self._filtering, self._filtering.cluster
        refusals = self._refusals(filtering.rows_with_holds())
        if not filtering.rows_needing_trial:
            return refusals
        masks: dict[tuple[Runner, Reason], Mask] = {}
        for runner, _, reason, rows in refusals:  # a plugin may give one reason several times
            masks[runner, reason] = masks.get((runner, reason), False) | rows
        for row in filtering.rows_needing_trial:
            for mask in masks.values():
                mask[row] = False
            with filtering.holders_placed(row):
                for runner, _, reason, _ in self._refusals(Rows.one(cluster, row)):
                    masks.setdefault((runner, reason), Rows(cluster).filled(False))[row] = True
        return [
            Refusal(runner, key, reason, mask)
            for runner, key in filtering.filters
            for (refusing, reason), mask in masks.items()
            if refusing is runner
        ]


def _sparing(nominated_row: int | None, refusals: list[Refusal]) -> list[Refusal]:
    """A nominated node goes through the filters in order, so no reason precedes there."""
    if nominated_row is None:
        return refusals
    return [
        each._replace(rows=each.rows & (np.arange(len(each.rows)) != nominated_row))
        if each.reason.precedes
        else each
        for each in refusals
    ]


def _first_refusals(refusals: list[Refusal], among: Mask) -> tuple[list[Refusal], Mask]:
    """Each refusal cut down to the rows that no earlier plugin refused, and the rows left."""
    first = []
    left = unclaimed = among
    stage = None
    for refusal in sorted(refusals, key=lambda each: not each.reason.precedes):
        if stage != (refusal.runner, refusal.reason.precedes):
            stage, unclaimed = (refusal.runner, refusal.reason.precedes), left
        rows = refusal.rows & unclaimed
        if rows.any():
            first.append(refusal._replace(rows=rows))
            left = left & ~rows
    return first, left


def unavailable(node_count: int, reasons: Counter[str] | str) -> str:
    """kube-scheduler's sentence, whose items are sorted as text."""
    if not isinstance(reasons, str):
        reasons = ", ".join(sorted(f"{count} {text}" for text, count in reasons.items() if count))
    return f"0/{node_count} nodes are available: {reasons}."
