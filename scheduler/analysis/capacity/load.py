"""A cluster's pods, sorted into those that move, and those that stay or go with their node."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from scheduler.analysis.capacity.cell import Cell
from scheduler.analysis.capacity.refusals import main_reason, refusals
from scheduler.analysis.capacity.together import confined_gangs, place_together, required_topology
from scheduler.analysis.gangs.muster import goes_with_its_gang
from scheduler.analysis.placing import Progress, place
from scheduler.analysis.world import World
from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import PodError
from scheduler.model.node import Node
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.requests import Requests
from scheduler.state.arrays import Ints, Mask
from scheduler.state.rows import Rows

_CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_TIED = "only its node can take it"


class Stuck(NamedTuple):
    pod: Pod
    reason: str


class Load:
    """Nodes are known by their place in `nodes`."""

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._seed = world, seed
        self.nodes: list[Node] = sorted(filter(None, world.cluster.nodes.at), key=lambda n: n.name)
        self._place_of = {node.name: place for place, node in enumerate(self.nodes)}
        placed = world.cluster.pods.by_key.values()
        pods = [p for p in placed if not p.terminating and p.node_name in self._place_of]
        self.leaving = len(placed) - len(pods)
        self.residents = [pod for pod in pods if comes_with_its_node(pod)]
        self.staying: dict[str, Stuck] = {}
        self.kept: Mask = np.array(
            [bool(_CONTROL_PLANE & n.labels.keys()) for n in self.nodes], bool
        )
        self.usable: Mask = np.zeros(len(self.nodes), np.bool_)  # by some pod that moves
        self._empty = Cell(world, self.nodes, self.residents, seed)
        self._rows = np.array([self._empty.cluster.nodes.row_of[n.name] for n in self.nodes], int)
        self.moving = self._sort_out([pod for pod in pods if not comes_with_its_node(pod)])

    def eligible(self, pod: Pod) -> Mask:
        """The nodes that would take it, if it had them to itself and needed no company."""
        if pod.affinity.attracted:
            pod = replace(pod, affinity=replace(pod.affinity, attracted=()))
        decider = self._empty.decider_for(pod)
        with suppress(PodError), decider.attempting(pod, self._world.now) as attempt:
            if isinstance(attempt, Attempt):
                return np.take(attempt.filtering.feasible(), self._rows)
        return np.zeros(len(self.nodes), np.bool_)

    def keep_in_place(self, stuck: list[Stuck]) -> None:
        for pod, reason in stuck:
            as_placed = self._world.cluster.pods.by_key[pod.key]
            self.staying[pod.key] = Stuck(as_placed, reason)
            self.kept[self._place_of[as_placed.node_name]] = True
        self.moving = [pod for pod in self.moving if pod.key not in self.staying]

    def amounts(self) -> dict[str, tuple[int, list[int]]]:
        """For each resource that is checked: what the moving pods ask for, and each node's room."""
        asked: Counter[str] = Counter()
        alike: dict[tuple[str, Requests], list[Pod]] = {}
        for pod in self.moving:
            alike.setdefault((pod.scheduler_name, pod.requests), []).append(pod)
        for pods in alike.values():
            pod = pods[0]
            with self._empty.decider_for(pod).attempting(pod, self._world.now) as attempt:
                for name in _resources_checked(attempt) if isinstance(attempt, Attempt) else ():
                    asked[name] += pod.request(name) * len(pods)
        cluster = Cell(self._world, self.nodes, self._fixed(), self._seed).cluster
        found = {}
        for name in sorted(asked):
            room: Ints = cluster.nodes.allocatable.columns[name] - cluster.requested.columns[name]
            found[name] = asked[name], (room[self._rows].clip(0) * self.usable).tolist()
        return found

    def repack(self, chosen: Mask, progress: Progress) -> Iterator[Stuck]:
        """Yields the pods that find no room on these nodes, for as long as it is asked to."""
        nodes = [self.nodes[place] for place in chosen.nonzero()[0]]
        cell, now = Cell(self._world, nodes, self._fixed(), self._seed), self._world.now

        def fits(pod: Pod) -> bool:
            return place(pod, cell.decider_for(pod), now) is not None

        def stuck(pod: Pod) -> Stuck:
            row_of, eligible = cell.cluster.nodes.row_of, self.eligible(pod) & chosen
            among = {row_of[self.nodes[place].name] for place in eligible.nonzero()[0]}
            refused = refusals(pod, cell.decider_for(pod), now)
            return Stuck(pod, main_reason(refused, among or set(row_of.values())))

        gangs = confined_gangs(self.moving, self._world)
        confined = {pod.key for members in gangs.values() for pod in members}
        lonely: list[Pod] = []  # their company may be yet to come
        for done, pod in enumerate(self.moving):
            if done % 256 == 0:
                progress(done, len(self.moving))
            if pod.gang and pod.key in confined:
                members, decider = gangs.pop(pod.gang.gang, []), cell.decider_for(pod)
                if members and not place_together(pod.gang.gang, members, decider, self._world):
                    why = f"its gang fits in no one {required_topology(pod, self._world)}"
                    yield from (Stuck(each, why) for each in members)
            elif not fits(pod):
                if pod.affinity.attracted or _has_required_spread(pod):
                    lonely.append(pod)
                else:
                    yield stuck(pod)
        while len(left := [pod for pod in lonely if not fits(pod)]) < len(lonely):
            lonely = left
        yield from (stuck(pod) for pod in lonely)

    def _fixed(self) -> list[Pod]:
        return [*self.residents, *(each.pod for each in self.staying.values())]

    def _sort_out(self, pods: list[Pod]) -> list[Pod]:
        """Those that move, the hardest to place first. So a cell that is too small fails early."""
        cluster = self._world.cluster
        queries = {term.query for pod in pods for term in pod.affinity.attracted}
        wanted = {key for query in queries for key in cluster.matcher.matching(query).keys}
        totals: Counter[str] = Counter()
        for node in self.nodes:
            totals.update(node.allocatable)
        ranked = []
        for pod in pods:
            unplaced = replace(pod, node_name="", nominated_node="")
            if pod.gang and not goes_with_its_gang(self._world, pod):
                unplaced = replace(unplaced, gang=None)
            eligible, place = self.eligible(unplaced), self._place_of[pod.node_name]
            choices = int(np.count_nonzero(eligible))
            if choices == eligible[place]:
                self.staying[pod.key] = Stuck(
                    pod, _TIED if choices else self._why_nowhere(unplaced)
                )
                self.kept[place] = True
                continue
            self.usable |= eligible
            size = max((v / (totals[name] or 1) for name, v in pod.requests.amounts), default=0)
            stage = 1 if pod.affinity.attracted else 0 if pod.key in wanted else 2
            is_sociable = not (pod.affinity.repelled or pod.host_ports or _has_required_spread(pod))
            ranked.append(((stage, choices, is_sociable, -size, pod.key), unplaced))
        return [pod for _, pod in sorted(ranked, key=lambda each: each[0])]

    def _why_nowhere(self, pod: Pod) -> str:
        own = self._rows[self._place_of[self._world.cluster.pods.by_key[pod.key].node_name]]
        refused = refusals(pod, self._empty.decider_for(pod), self._world.now)
        return f"no node would take it now; on its own: {main_reason(refused, {int(own)})}"


def _has_required_spread(pod: Pod) -> bool:
    return any(each.required for each in pod.spread)


def _resources_checked(attempt: Attempt) -> set[str]:
    """A configuration may ignore some, and their sums then bound nothing."""
    rows = Rows.one(attempt.cluster, 0)
    return {
        shortfall.of
        for runner, key in attempt.filtering.filters
        for shortfall in (runner.row_local and runner.plugin.shortfalls(key, rows)) or ()
        if isinstance(shortfall.of, str)
    }
