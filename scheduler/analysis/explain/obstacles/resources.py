"""NodeResourcesFit: nodes that are too full, and nodes that are too small."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.obstacles.requests import lowering, renaming, unit_of
from scheduler.analysis.explain.remedy import Draft, Remedy, part
from scheduler.config.findings import nearest
from scheduler.model.amounts import noun, quantity, rounded
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, is_extended
from scheduler.state.arrays import Ints


def name_of_lack(resource: str) -> str:
    return "too many pods" if resource == PODS else f"not enough free {noun(resource)}"


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    rows = refusing.attempt.filtering.rows_with_holds()
    for short, resource in refusing.plugin.shortfalls(refusing.key, rows) or ():
        assert isinstance(resource, str)
        if not (short > 0).any():
            continue
        lack = _Lack(refusing, resource, short, rows.allocatable(resource))
        is_small = lack.allocatable < lack.asked
        plugin, distance = refusing.plugin.name, short / lack.asked
        yield Obstacle(
            plugin,
            name_of_lack(resource),
            (short > 0) & ~is_small,
            Weight.OCCUPIED,
            lack.too_full,
            lack.options,
            distance,
            spares_new_nodes=True,
        )
        name = f"too little {noun(resource)} even when empty"
        yield Obstacle(
            plugin, name, is_small, Weight.FOREIGN, lack.too_small, lack.options, distance
        )


@dataclass
class _Lack:
    refusing: Refusing
    resource: str
    short: Ints
    allocatable: Ints

    @cached_property
    def asked(self) -> int:
        return self.refusing.attempt.pod.request(self.resource)

    def too_full(self, rows: Ints) -> Detail:
        row = int(rows[self.short[rows].argmin()])
        name, free = self.refusing.name_of(row), self._free(row)
        if self.resource == PODS:
            return Detail(f"{name} takes at most {self.allocatable[row]:,} pods, and has as many")
        text = f"{self._asks()}; the most free is {rounded(self.resource, free)}, on {name}"
        held = self.refusing.cluster.holds.against(self.refusing.attempt.filtering.priority, row)
        if held := [pod for pod in held if pod.request(self.resource)]:
            text += f", where room is held for {wording.some(pod.key for pod in held)}"
        return Detail(text, [pod.key for pod in reversed(self._users(row))])

    def too_small(self, rows: Ints) -> Detail:
        row = int(rows[self.allocatable[rows].argmax()])
        if most := int(self.allocatable[row]):
            largest = f"{rounded(self.resource, most)}, on {self.refusing.name_of(row)}"
            return Detail(f"{self._asks()}; the most allocatable is {largest}")
        if self._is_offered:
            return Detail(f"{self._asks()}; these have none")
        hint = f" (some have {self._meant})" if self._meant else ""
        return Detail(f"{self._asks()}; no node has any{hint}")

    @property
    def _is_offered(self) -> bool:
        return bool(self.allocatable[self.refusing.cluster.nodes.present].any())

    @cached_property
    def _meant(self) -> str | None:
        """What it probably means by a resource that no node has."""
        nodes = self.refusing.cluster.nodes.at
        if self._is_offered or not is_extended(self.resource):
            return None
        offered = {name for node in nodes if node for name in node.allocatable}
        return None if self.resource in offered else nearest(self.resource, sorted(offered), 0.9)

    def options(self, row: int) -> Options:
        name, refusing = self.refusing.name_of(row), self.refusing
        if self._meant:
            return [[renaming(self.resource, self._meant)]]
        if name not in refusing.case.world.snapshot.of("Node"):
            return [[self._enlarging(name, row)]]
        options = []
        if remedy := lowering(refusing.case, self.resource, self._free(row)):
            options.append([remedy])
        users = [pod for pod in self._users(row) if occupants.can_go(pod, refusing.case.pod)]
        leaving = [pod for pod in users if pod.terminating][-occupants.MAX_REMOVALS :]
        if sum(pod.request(self.resource) for pod in leaving) >= self.short[row]:
            return occupants.removals(refusing, [pod.key for pod in leaving]) + options
        enough = [pod for pod in users if pod.request(self.resource) >= self.short[row]]
        if enough:
            options += occupants.removals(refusing, [min(enough, key=lambda p: p.priority).key])
        return options

    def _enlarging(self, name: str, row: int) -> Remedy:
        resource, unit = self.resource, unit_of(self.resource)
        had = int(self.allocatable[row]) // unit
        needed = -(-int(self.allocatable[row] + self.short[row]) // unit)

        def apply(draft: Draft, units: int) -> None:
            for field in ("allocatable", "capacity"):
                amounts = part(draft.node(name), "status", field)
                amounts[resource] = quantity(resource, (had + units) * unit)

        def say(units: int) -> str:
            amount = quantity(resource, (had + units) * unit)
            return f"give it {amount} of allocatable {noun(resource)}"

        return Remedy(("enlarge", resource), apply, say, 2, needed - had)

    def _asks(self) -> str:
        return f"asks for {rounded(self.resource, self.asked)} {noun(self.resource)}"

    def _free(self, row: int) -> int:
        return max(0, self.asked - int(self.short[row]))

    def _users(self, row: int) -> list[Pod]:
        """The smallest first."""
        users = [pod for pod in self.refusing.cluster.pods.on(row) if pod.request(self.resource)]
        return sorted(users, key=lambda pod: (pod.request(self.resource), pod.key))
