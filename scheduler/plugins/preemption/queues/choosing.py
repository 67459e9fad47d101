"""The nodes that are worth a search, and the best plans among them."""

from collections.abc import Set
from functools import cached_property

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import Reads
from scheduler.framework.post_filter import Plan
from scheduler.framework.queues.contracts import Sharing
from scheduler.framework.queues.rights import Rights
from scheduler.framework.queues.toll import Assessor
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.queues.search import NodeSearch
from scheduler.state.arrays import Ints, Mask
from scheduler.state.by_priority import Floats
from scheduler.state.queues.tenancy import Tenancy
from scheduler.state.rows import Rows

NODES_COMPARED = 16  # beyond the plans that are wanted, once no other node can have fewer victims
MAX_NODES = 1024  # half are the most promising, and half are drawn afresh each time
_FURTHER_NODES = 256  # that might yet be better
_SPARE_CHOICES = 16


class Survey:
    """One pod's prospects, on the cluster as it is now."""

    def __init__(self, attempt: Attempt, rights: Rights) -> None:
        self._attempt, self._rights, self._cluster = attempt, rights, attempt.cluster
        self._caps = attempt.excesses()
        rows = attempt.filtering.rows_with_holds()
        self._lacking: dict[str, Ints] = {}
        for runner, key in attempt.filtering.filters:
            is_summed = runner.plugin.reads is Reads.AMOUNTS
            for amount, name in (is_summed and runner.plugin.shortfalls(key, rows)) or ():
                if isinstance(name, str):
                    self._lacking[name] = np.maximum(self._lacking.get(name, 0), amount)
        self._is_summed = Rows(self._cluster).filled(True)
        self._is_open = attempt.diagnosis.resolvable.copy()
        for runner, _, _, refused in attempt.diagnosis.every:
            if runner.plugin.reads is Reads.NODE:
                self._is_open &= ~refused
            elif (
                not isinstance(runner.plugin, Sharing) and runner.plugin.reads is not Reads.AMOUNTS
            ):
                self._is_summed &= ~refused

    @cached_property
    def rows(self) -> Mask:
        """Those where the pods that it might evict would free enough."""
        if not self._rights.may_have_victims or not self._is_open.any():
            return Rows(self._cluster).filled(False)
        table, rows = self._cluster.pods.tally(Tenancy), self._is_open.copy()
        for name, lacking in self._lacking.items():
            if (lacking > 0).any():
                rows &= self._rights.freed(self._candidates, name) * (1 + 1e-12) >= lacking
        if self._caps:
            return rows & (self._relief is not None)
        occupied: Mask = np.bincount(table.rows[self._candidates], minlength=len(rows)) > 0
        return rows & occupied

    def plans(self, rows: Mask, count: int) -> list[Plan]:
        """The cheapest, each on a node of its own."""
        plans: list[Plan] = []
        if not rows.any():
            return plans
        fewest, compared = self._fewest(), 0
        for row in self._in_order(np.flatnonzero(rows), fewest):
            if len(plans) >= count:
                compared += 1
                is_unbeatable = self._is_unbeatable(plans[count - 1], fewest[row])
                if compared > (NODES_COMPARED if is_unbeatable else _FURTHER_NODES):
                    break
            if plan := self.plan_on(row, frozenset()):
                plans = sorted([*plans, plan], key=lambda each: each.cost())[:count]
        return plans

    def plan_on(self, row: int, doomed: Set[str]) -> Plan | None:
        if not self._is_open[row] or (self._caps and self._relief is None):
            return None
        lacking = {name: int(each[row]) for name, each in self._lacking.items() if each[row] > 0}
        search = NodeSearch(self._attempt, self._assessor, row, lacking, self._caps)
        placed = self._cluster.pods.by_key
        elsewhere = [*(self._relief or ()), *(placed[key] for key in sorted(doomed))]
        return search.run(elsewhere, doomed, is_summed=bool(self._is_summed[row]))

    @cached_property
    def _assessor(self) -> Assessor:
        return Assessor(self._attempt, self._rights)

    @cached_property
    def _candidates(self) -> Mask:
        return self._rights.candidates()

    @cached_property
    def _relief(self) -> list[Pod] | None:
        """Pods on any node that would make room under the caps. None if all would not do."""
        table, found = self._cluster.pods.tally(Tenancy), list[Pod]()
        for cap in self._caps:
            amounts = table.amounts[cap.resource]
            slots = np.flatnonzero(
                self._candidates & self._rights.within(cap.share) & (amounts > 0)
            )
            useful = np.minimum(amounts[slots], cap.amount).astype(np.float64)
            if useful.sum() * (1 + 1e-12) < cap.amount or not self._rights.may_make_room_under(cap):
                return None
            keys = (-useful, table.priorities[slots], ~table.terminating[slots])
            order = np.lexsort((keys[1], keys[0], keys[2]) if self._rights.claim else keys)
            taken, spare = 0, _SPARE_CHOICES
            for at in order.tolist():
                pod = self._cluster.pods.by_key[table.key_at(slots[at])]
                if self._assessor.toll([pod], (cap.resource,)) is not None:
                    found.append(pod)
                    spare -= taken >= 2 * cap.amount
                    taken += useful[at]
                    if not spare:
                        break
        return found

    def _fewest(self) -> Floats:
        """For each row, a lower bound of the evictions there."""
        table, capacity = self._cluster.pods.tally(Tenancy), self._cluster.nodes.capacity
        staying, fewest = self._candidates & ~table.terminating, np.zeros(capacity)
        for name, lacking in self._lacking.items():
            if (lacking > 0).any():
                left = lacking - self._rights.freed(self._candidates & table.terminating, name)
                largest = np.ones(capacity, np.int64)
                np.maximum.at(largest, table.rows[staying], table.amounts[name][staying])
                fewest = np.maximum(fewest, np.ceil(left / largest))
        return fewest

    def _in_order(self, rows: Ints, fewest: Floats) -> list[int]:
        table, ties = self._cluster.pods.tally(Tenancy), self._attempt.tie_breakers(rows)
        lowest = np.full(len(fewest), np.iinfo(np.int64).max)
        np.minimum.at(lowest, table.rows[self._candidates], table.priorities[self._candidates])
        lowest[fewest == 0] = np.iinfo(np.int64).min
        keys = (lowest[rows], fewest[rows]) if self._rights.claim else (fewest[rows], lowest[rows])
        order = np.lexsort((ties, *keys))
        if len(order) > MAX_NODES:
            first, rest = order[: MAX_NODES // 2], order[MAX_NODES // 2 :]
            lots = ties[rest] * np.uint32(2 * self._cluster.log.position + 1 & 0xFFFFFFFF)
            order = np.concatenate([first, rest[np.sort(np.argsort(lots)[: MAX_NODES // 2])]])
        found: list[int] = rows[order].tolist()
        return found

    def _is_unbeatable(self, plan: Plan, fewest: float) -> bool:
        cost = plan.cost()
        is_blameless = not cost.budgets_broken and not (self._rights.claim and cost.top_priority)
        return is_blameless and (cost.evictions <= fewest or bool(self._caps and not fewest))
