"""One change that might help, and the copies of objects on which it is tried."""

from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from scheduler.analysis.explain.case import Case
from scheduler.model.snapshot import QUEUE_KIND, Document


class Draft:
    def __init__(self, case: Case, remedies: Iterable["Remedy"] = ()) -> None:
        self.snapshot = case.world.snapshot
        self.pod = deepcopy(case.document)
        self.nodes: dict[str, Document] = {}  # changed or new
        self.models: dict[str, str] = {}  # for each new node, the one that it is like
        self.companions: list[Document] = []  # other objects that come with a new node
        self.queues: dict[str, Document] = {}  # changed
        self.removed_pods: list[str] = []
        for remedy in remedies:
            remedy.apply(self, remedy.units)

    def node(self, name: str) -> Document:
        """A node that is only added by a step which was left out takes its changes nowhere."""
        if name not in self.nodes and (stored := self.snapshot.get("Node", name)):
            self.nodes[name] = stored
        return self.nodes.get(name, {})

    def queue(self, name: str) -> Document:
        if name not in self.queues:
            self.queues[name] = self.snapshot.get(QUEUE_KIND, name) or {}
        return self.queues[name]


@dataclass(frozen=True)
class Remedy:
    lever: Hashable  # equal for remedies that differ only in their node or their amount
    apply: Callable[[Draft, int], None]
    say: Callable[[int], str]
    base_cost: float  # how much it asks of the user, from 1 for an uncordon
    units: int = 1
    unit_cost: float = 0.0

    @classmethod
    def plain(
        cls, lever: Hashable, text: str, cost: float, apply: Callable[[Draft], object]
    ) -> "Remedy":
        """One that is applied whole or not at all."""

        def whole(draft: Draft, _: int) -> None:
            apply(draft)

        return cls(lever, whole, lambda _: text, cost)

    @property
    def text(self) -> str:
        return self.say(self.units)

    @property
    def cost(self) -> float:
        return self.base_cost + self.units * self.unit_cost


def with_units(remedies: list[Remedy], at: int, units: int) -> list[Remedy]:
    """With no units, that remedy is left out."""
    middle = [replace(remedies[at], units=units)] if units else []
    return [*remedies[:at], *middle, *remedies[at + 1 :]]


def part(document: Document, *path: str) -> Document:
    """The mapping at this path, made where it is absent."""
    for name in path:
        if not document.get(name):
            document[name] = {}
        document = document[name]
    return document


def append(document: Document, field: str, item: Any) -> None:
    document[field] = [*(document.get(field) or ()), item]


def discard(document: Document, field: str, unwanted: Callable[[Any], bool]) -> None:
    """Takes items out of a list, and the list too once it is empty."""
    if kept := [item for item in document.get(field) or () if not unwanted(item)]:
        document[field] = kept
    else:
        document.pop(field, None)
