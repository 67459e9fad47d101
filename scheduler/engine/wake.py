"""Which changes could help a refused pod."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.decider import Held, NoRoom
from scheduler.framework.plugin import Plugin, Reads
from scheduler.framework.runner import Runner
from scheduler.model.affinity import PodQuery, PodTerm
from scheduler.model.requests import Amounts
from scheduler.state.arrays import as_bits
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

# What must happen before a filter lets a waiter onto the changed node, or 0; shared by all waiters.
NodeVerdicts = dict[tuple[Runner, Hashable, Standing], int]

_MORE_ROOM = (Changed.NODE | Changed.POD_LEFT).value


@dataclass(slots=True)
class _Obstacle:
    runner: Runner
    key: Hashable
    lifted_by: int = 0
    rows: int = 0  # a bit for each row where it is in the way; kept for row-local plugins

    def may_be_lifted(self, change: Change, standing: Standing) -> bool:
        if not self.lifted_by & int(change.what):
            return False
        if change.what is Changed.OBJECT:
            if not reads_object(self.runner.plugin, change):
                return False
        elif self.runner.row_local and not self.rows >> change.row & 1:
            return False
        return self.key is None or self.runner.plugin.wakes(self.key, change, standing)

    def rules_out(self, change: Change, standing: Standing, verdicts: NodeVerdicts) -> bool:
        """Whether only a further change to this node could help. If so, it waits for one."""
        if not self.runner.row_local or self.key is None:
            return False
        slot = self.runner, self.key, standing
        if (awaited := verdicts.get(slot)) is None:
            awaited = verdicts[slot] = self._awaited(change, standing)
        if awaited:
            self.rows |= 1 << change.row
            self.lifted_by |= awaited
        return bool(awaited)

    def _awaited(self, change: Change, standing: Standing) -> int:
        for resource, asked in self._needs(change):
            if asked > change.room(resource, standing):
                return _MORE_ROOM
        refusals = self.runner.plugin.filter(self.key, Rows.one(change.cluster, change.row))
        is_refused = any(reason.lifted_by == Changed.NODE and mask[0] for reason, mask in refusals)
        return Changed.NODE.value if is_refused else 0

    def _needs(self, change: Change) -> Iterable[tuple[str, int]]:
        """The room that it asks of the changed node."""
        if (awaited := self.runner.plugin.awaits(self.key)) is not None:
            return awaited.room
        rows = Rows.one(change.cluster, change.row)
        return [
            (of, int(amount[0] + rows.allocatable(of)[0] - rows.requested(of)[0]))
            for amount, of in self.runner.plugin.shortfalls(self.key, rows) or ()
            if isinstance(of, str)
        ]


class Cue(NamedTuple):
    """What an obstacle awaits. Of room, only the resource that is hardest to find."""

    obstacle: _Obstacle
    standing: Standing
    pods: tuple[PodQuery, ...]
    terms: frozenset[PodTerm]
    resource: str = ""
    amount: int = 0


class WakeRule:
    """It may wake a pod in vain, but never leaves one asleep that could be placed."""

    def __init__(self, decision: Held | NoRoom, standing: Standing) -> None:
        self._standing = standing
        self._cluster = decision.attempt.cluster if isinstance(decision, NoRoom) else None
        self._wants_new_nodes = isinstance(decision, NoRoom) or (
            decision.runner is None and Changed.NODE in decision.hold.lifted_by
        )
        self._obstacles = (
            _refusing(decision) if isinstance(decision, NoRoom) else _holding(decision)
        )
        refusals = (
            decision.attempt.diagnosis.first if isinstance(decision, NoRoom) else self._obstacles
        )
        self.refusers = {each.runner.plugin.name for each in refusals}
        self.lifted_by = Changed.NODE.value
        for obstacle in self._obstacles:
            self.lifted_by |= obstacle.lifted_by
        self.is_row_local = all(obstacle.runner.row_local for obstacle in self._obstacles)

    @cached_property
    def cues(self) -> list[Cue] | None:
        """A pod wakes it only through one of these. None means that any pod may."""
        cues = []
        for obstacle in self._obstacles:
            plugin, key = obstacle.runner.plugin, obstacle.key
            if key is None or self._cluster is None or plugin.reads is Reads.NODE:
                if obstacle.lifted_by & Changed.POD.value:
                    return None
            elif (awaited := plugin.awaits(key)) is None:
                return None
            else:
                room = _scarcest(awaited.room, self._cluster) if awaited.room else ("", 0)
                cues.append(Cue(obstacle, self._standing, awaited.pods, awaited.terms, *room))
        return cues

    def in_the_way(self) -> list[Runner]:
        return [obstacle.runner for obstacle in self._obstacles]

    def searching(self, change: Change) -> list[Plugin[Any]]:
        """The plugins in the way whose keys may hang on what changed, without naming it."""
        plugins = [runner.plugin for runner in self.in_the_way()]
        return [each for each in plugins if reads_object(each, change) and not each.names_objects]

    def wakes(self, change: Change, verdicts: NodeVerdicts) -> bool:
        if not (change.new_node and self._wants_new_nodes):
            for obstacle in self._obstacles:
                if obstacle.may_be_lifted(change, self._standing):
                    break
            else:
                return False
        if change.what is not Changed.NODE:
            return True
        # A change to one node can also open others, through a plugin that reads the cluster.
        for obstacle in () if self.is_row_local else self._obstacles:
            if not obstacle.runner.row_local and obstacle.may_be_lifted(change, self._standing):
                return True
        for obstacle in self._obstacles:
            if obstacle.rules_out(change, self._standing, verdicts):
                self.lifted_by |= obstacle.lifted_by
                return False
        return True


def reads_object(plugin: Plugin[Any], change: Change) -> bool:
    return change.fed is plugin or change.kind in plugin.watches or change.kind in plugin.follows


def _scarcest(amounts: Amounts, cluster: Cluster) -> tuple[str, int]:
    rows = Rows(cluster)

    def rows_with(amount: tuple[str, int]) -> int:
        resource, asked = amount
        return int(np.count_nonzero(rows.allocatable(resource) - rows.requested(resource) >= asked))

    return min(amounts, key=rows_with)


def _holding(decision: Held) -> list[_Obstacle]:
    if decision.runner is None:
        return []
    return [_Obstacle(decision.runner, None, decision.hold.lifted_by.value, rows=-1)]


def _refusing(decision: NoRoom) -> list[_Obstacle]:
    """Each node's first refusal must lift before it fits. To be worth preempting on, any may."""
    diagnosis = decision.attempt.diagnosis
    relevant = [(refusal, refusal.rows) for refusal in diagnosis.first]
    if diagnosis.resolvable.any():
        relevant += [(refusal, refusal.rows & diagnosis.resolvable) for refusal in diagnosis.every]
    obstacles: dict[Runner, _Obstacle] = {}
    for (runner, key, reason, _), rows in relevant:
        if bits := as_bits(rows):
            obstacle = obstacles.setdefault(runner, _Obstacle(runner, key))
            obstacle.lifted_by |= reason.lifted_by.value
            obstacle.rows |= bits if runner.row_local else 0
    if decision.searched:
        for runner, key in decision.attempt.filtering.filters:
            if not runner.row_local:
                obstacles[runner] = _Obstacle(runner, key, Changed.ANYTHING.value)
    return list(obstacles.values())
