"""Each node's pods in order of importance, as matrices of slots by rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from scheduler.framework.overdraft import charged_for
from scheduler.framework.post_filter import importance
from scheduler.model.affinity import PodQuery
from scheduler.model.groupings import DisruptionBudget
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet

NEVER = 2**62  # above every priority
MAX_SLOTS = 255  # a fuller node is always tried; so many saturated amounts still fit an int64
_MAX_RESOURCES = 16


class Entry(NamedTuple):
    pod: Pod
    # Evicting it counts as breaking a budget when the attempt's `evicts_below` is above this.
    guarded_above: int
    budgets: tuple[DisruptionBudget, ...]  # those that evicting it takes from


def line_up(cluster: Cluster, row: int) -> list[Entry]:
    """A budget allows the first so many of the evictable pods that it covers, and no more."""
    budgets = cluster.objects(DISRUPTION_BUDGET)
    covered: dict[str, list[Pod]] = {}
    entries = []
    for pod in sorted(cluster.pods.on(row), key=importance):
        guarded_above = NEVER
        charged = charged_for(pod, cluster) if budgets.by_key else ()
        for budget in charged:
            ahead = covered.setdefault(budget.key, [])
            ahead.append(pod)
            allowed = max(budget.disruptions_allowed, 0)
            if len(ahead) > allowed:
                guarded_above = min(guarded_above, ahead[-1 - allowed].priority)
        entries.append(Entry(pod, guarded_above, charged))
    return entries


class BudgetWatch:
    def __init__(self) -> None:
        self._budgets: dict[str, DisruptionBudget] = {}
        self._generation = -1

    def changed_pods(self, cluster: Cluster) -> Iterator[str]:
        """Keys of the pods whose budgets have changed since the last call."""
        budgets = cluster.objects(DISRUPTION_BUDGET)
        if budgets.generation == self._generation:
            return
        before, after = self._budgets, dict(budgets.by_key)
        self._budgets, self._generation = after, budgets.generation
        for one, other in ((before, after), (after, before)):
            for key, budget in one.items():
                if other.get(key) is not budget:
                    query = PodQuery.within(
                        budget.namespace, budget.selector, with_terminating=True
                    )
                    yield from cluster.matcher.scan(query)


class Lineup:
    """A tally that only notes which rows changed; `refresh` redoes those."""

    def __init__(self) -> None:
        self._stale: set[int] = set()
        self._budgets = BudgetWatch()
        self._slot_of: dict[int, dict[str, int]] = {}
        self.overfull: set[int] = set()
        self._reset(0, 0)

    def add(self, pod: Pod, row: int) -> None:
        self._stale.add(row)

    remove = add

    def refresh(self, cluster: Cluster) -> None:
        self._stale.update(cluster.pods.row_of[key] for key in self._budgets.changed_pods(cluster))
        fullest = max((len(cluster.pods.on(row)) for row in self._stale), default=0)
        slots, capacity = self.priority.shape
        if capacity != cluster.nodes.capacity or slots < min(fullest, MAX_SLOTS):
            slots = min(max(slots, fullest + fullest // 8), MAX_SLOTS)
            self._reset(slots, cluster.nodes.capacity)
            self._stale.update(cluster.pods.by_row)
        for row in self._stale:
            self._write_row(cluster, row)
        self._stale.clear()

    def frees(self, what: str | PodSet, cluster: Cluster) -> Ints:
        """How much of a resource, or how many pods of a set, evicting each slot frees."""
        if isinstance(what, PodSet):
            members = np.zeros(self.priority.shape, np.int64)
            rows = what.rows()
            members[self.slots(what.keys, rows.tolist()), rows] = 1
            return members
        if what not in self._amounts:
            if len(self._amounts) >= _MAX_RESOURCES:
                self._amounts.clear()
            amounts = self._amounts[what] = np.zeros(self.priority.shape, np.int64)
            pods = cluster.pods.by_key
            for row, keys in self._slot_of.items():
                amounts[: len(keys), row] = [pods[key].requests.amount(what) for key in keys]
        return self._amounts[what]

    def slots(self, keys: Iterable[str], rows: Iterable[int]) -> list[int]:
        # An overfull row's numbers are not used.
        return [self._slot_of[row].get(key, 0) for key, row in zip(keys, rows, strict=True)]

    def keys_on(self, row: int) -> list[str]:
        """By slot."""
        return list(self._slot_of.get(row, ()))

    def where(self, test: Callable[[Pod], bool], cluster: Cluster) -> Mask:
        """The slots whose pods pass a test that reads nothing but the pod."""
        if test not in self._passing:
            passing = self._passing[test] = np.zeros(self.priority.shape, np.bool_)
            pods = cluster.pods.by_key
            for row, keys in self._slot_of.items():
                passing[: len(keys), row] = [test(pods[key]) for key in keys]
        return self._passing[test]

    def _reset(self, slots: int, capacity: int) -> None:
        self.priority: Ints = np.full((slots, capacity), NEVER, np.int64)
        self.guarded_above: Ints = np.full((slots, capacity), NEVER, np.int64)
        self.start_time = np.full((slots, capacity), math.inf)
        self._amounts: dict[str, Ints] = {}
        self._passing: dict[Callable[[Pod], bool], Mask] = {}

    def _write_row(self, cluster: Cluster, row: int) -> None:
        entries = line_up(cluster, row)
        self.overfull.discard(row)
        if len(entries) > MAX_SLOTS:
            self.overfull.add(row)
            entries = []
        pods = [entry.pod for entry in entries]
        self._slot_of[row] = {pod.key: slot for slot, pod in enumerate(pods)}
        empty = len(self.priority) - len(pods)
        self.priority[:, row] = [pod.priority for pod in pods] + [NEVER] * empty
        self.guarded_above[:, row] = [entry.guarded_above for entry in entries] + [NEVER] * empty
        self.start_time[:, row] = [pod.start_time for pod in pods] + [math.inf] * empty
        for resource, amounts in self._amounts.items():
            amounts[:, row] = [pod.requests.amount(resource) for pod in pods] + [0] * empty
        for test, passing in self._passing.items():
            passing[:, row] = [test(pod) for pod in pods] + [False] * empty
