"""The placed pods that will end, and the room that they would leave."""

import math
from array import array
from functools import cache

import numpy as np

from scheduler.framework.gangs.shapes import Freed
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.by_priority import Floats
from scheduler.state.cluster import Cluster

HORIZON = 24 * 3600.0  # an end that is further off counts as unknown

# Their pods are replaced for as long as the owner exists, so nothing is gained by waiting.
_LASTING = ("DaemonSet", "ReplicaSet", "ReplicationController", "StatefulSet", "Node")
_ROW, _START, _DURATION = " row", " start", " duration"  # no resource has such a name


class _Ending:
    """A tally, as columns. That of a resource is kept from when it is first asked for."""

    def __init__(self) -> None:
        self.pods: list[Pod] = []
        self._position: dict[str, int] = {}
        self._columns = {name: array("d") for name in (_ROW, _START, _DURATION)}

    def add(self, pod: Pod, row: int) -> None:
        is_lasting = pod.owner is not None and pod.owner.kind in _LASTING
        if is_lasting and not pod.terminating and pod.duration == math.inf:
            return
        self._position[pod.key] = len(self.pods)
        self.pods.append(pod)
        rows, starts, durations, *_ = self._columns.values()
        rows.append(row)
        starts.append(math.inf if pod.terminating else pod.start_time)
        durations.append(0.0 if pod.terminating else pod.duration)
        for name, column in self._columns.items():
            if len(column) < len(self.pods):
                column.append(pod.requests.amount(name))

    def remove(self, pod: Pod, row: int) -> None:
        if (at := self._position.get(pod.key)) is None:
            return
        last = self.pods[at] = self.pods[-1]
        self._position[last.key] = at
        del self._position[pod.key], self.pods[-1]
        for column in self._columns.values():
            column[at] = column[-1]
            del column[-1]

    def column(self, name: str) -> Floats:
        """A copy."""
        if name not in self._columns:
            self._columns[name] = array("d", [pod.requests.amount(name) for pod in self.pods])
        return np.array(self._columns[name], np.float64)


def freed_in_the_end(cluster: Cluster) -> Freed:
    """Needs no sorting, so it rules out cheaply what can never fit."""
    ending = cluster.pods.tally(_Ending)
    rows = ending.column(_ROW).astype(np.int64)
    return cache(lambda name: _by_row(rows, ending.column(name), cluster))


class Departures:
    """The soonest first. Of unknown ends, emptier nodes' come first."""

    def __init__(self, cluster: Cluster, now: float, resources: set[str]) -> None:
        ending = cluster.pods.tally(_Ending)
        rows = ending.column(_ROW).astype(np.int64)
        ends = np.minimum(ending.column(_START), now) + ending.column(_DURATION)
        ends[ends > now + HORIZON] = math.inf
        unknown = np.bincount(rows, ends == math.inf).astype(np.int64)
        self._order = np.lexsort((unknown[rows] * cluster.nodes.capacity + rows, ends))
        self.rows, self.ends = rows[self._order], ends[self._order]
        # All is copied now, since a trial reorders the tally.
        self._amounts = {name: ending.column(name)[self._order] for name in resources}
        self._cluster, self._pods = cluster, ending.pods.copy()

    def __len__(self) -> int:
        return len(self.rows)

    def key_at(self, at: int) -> str:
        return self._pods[int(self._order[at])].key

    def freed_by(self, count: int) -> Freed:
        rows = self.rows[:count]
        return cache(lambda name: _by_row(rows, self._amounts[name][:count], self._cluster))


def _by_row(rows: Ints, amounts: Floats, cluster: Cluster) -> Floats:
    return np.bincount(rows, amounts, cluster.nodes.capacity).astype(np.float64)
