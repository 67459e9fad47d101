"""Queues, linked to their parents. A mistake puts out of use only the queues at and below it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from scheduler.model.queue import QueueSpec

MAX_QUEUES = 10_000
MAX_DEPTH = 16
_NAMES_SHOWN = 8


class Use(dict[str, int]):
    """Amounts by resource, without zeros."""

    def add(self, amounts: Iterable[tuple[str, int]], sign: int = 1) -> None:
        for resource, amount in amounts:
            if total := self.get(resource, 0) + sign * amount:
                self[resource] = total
            else:
                self.pop(resource, None)


@dataclass(frozen=True, slots=True)
class Fault:
    reason: str  # of a condition
    text: str  # follows "cannot be used:"


@dataclass(eq=False, slots=True)
class Share:
    """One queue. All amounts but `direct` include those of the queues below it."""

    spec: QueueSpec
    name: str
    chain: tuple["Share", ...] = ()  # itself, then its ancestors
    capped: tuple["Share", ...] = ()  # those of the chain that have a max
    children: list["Share"] = field(default_factory=list)
    guaranteed: dict[str, int] = field(default_factory=dict)  # without zeros
    promised: dict[str, int] = field(default_factory=dict)  # that, or else its children's sum
    used: Use = field(default_factory=Use)  # by placed and nominated pods
    direct: Use = field(default_factory=Use)  # the part of that which no child has
    settled: Use = field(default_factory=Use)  # by placed pods that are rightly here, and staying

    def admits(self, namespace: str) -> bool:
        return self.spec.namespaces is None or namespace in self.spec.namespaces


class Tree:
    def __init__(self, specs: Iterable[QueueSpec]) -> None:
        oldest_first = sorted(specs, key=lambda spec: (spec.created, spec.key))
        self.shares: dict[str, Share] = {}  # those that can be used, parents first
        self.faults: dict[str, Fault] = {}
        self.tops: list[Share] = []
        self.outside = Share(QueueSpec("", "", ""), "")  # sums the pods that are in no queue
        self.outside.chain = (self.outside,)
        self._specs = {spec.key: spec for spec in oldest_first}
        for spec in oldest_first[MAX_QUEUES:]:
            text = f"there are more queues than the limit of {MAX_QUEUES:,}"
            self.faults[spec.key] = Fault("TooManyQueues", text)
        for name in self._specs:
            self._link(name)
        for share in reversed(self.shares.values()):
            below = Use()
            for child in share.children:
                below.add(child.promised.items())
            share.promised = below | share.guaranteed

    def _link(self, name: str) -> None:
        """With those of its ancestors that are not linked yet."""
        path: dict[str, QueueSpec] = {}
        while name in self._specs and not self._is_linked(name) and name not in path:
            path[name] = self._specs[name]
            name = path[name].parent
        if name in path:
            cycle = list(path)[list(path).index(name) :]
            shown = cycle if len(cycle) <= _NAMES_SHOWN else [*cycle[:_NAMES_SHOWN], "…"]
            fault = Fault("ParentCycle", f"its parents form a cycle: {' > '.join([*shown, name])}")
            self.faults.update(dict.fromkeys(cycle, fault))
        for spec in reversed(path.values()):
            if spec.key not in self.faults:
                self._add(spec)

    def _is_linked(self, name: str) -> bool:
        return name in self.shares or name in self.faults

    def _add(self, spec: QueueSpec) -> None:
        parent = self.shares.get(spec.parent)
        if fault := self._fault_of(spec, parent):
            self.faults[spec.key] = fault
            return
        share = self.shares[spec.key] = Share(spec, spec.key)
        share.chain = (share, *(parent.chain if parent else ()))
        share.capped = tuple(each for each in share.chain if each.spec.max)
        share.guaranteed = {resource: amount for resource, amount in spec.guaranteed if amount}
        (parent.children if parent else self.tops).append(share)

    def _fault_of(self, spec: QueueSpec, parent: Share | None) -> Fault | None:
        if spec.problem:
            return Fault("InvalidSpec", spec.problem)
        if spec.parent in self.faults:
            return Fault("ParentUnusable", f"its parent {spec.parent} cannot be used")
        if spec.parent and parent is None:
            return Fault("ParentNotFound", f"its parent {spec.parent} does not exist")
        if parent and len(parent.chain) >= MAX_DEPTH:
            return Fault("TooDeep", f"it is nested deeper than the limit of {MAX_DEPTH}")
        return None
