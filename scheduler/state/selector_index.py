"""From a pod to the selectors that could match it, without trying them all."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from scheduler.model.labels import Labels, Selector

T = TypeVar("T", bound=Hashable)

# A namespace, label key and label value that a pod must have. None stands for any.
_Anchor = tuple[str | None, str | None, str | None]


class SelectorIndex(Generic[T]):
    """Files each item under one label that its selector requires."""

    def __init__(self) -> None:
        self._buckets: dict[_Anchor, dict[T, None]] = {}
        self._anchors: dict[T, list[_Anchor]] = {}

    def add(self, item: T, selector: Selector, namespaces: frozenset[str] | None) -> None:
        # Filing under every pair of many namespaces and many values would take their product.
        namespace = next(iter(namespaces)) if namespaces and len(namespaces) == 1 else None
        choices: list[list[_Anchor]] = [
            [(namespace, requirement.key, value) for value in dict.fromkeys(requirement.values)]
            for requirement in selector.requirements
            if requirement.operator == "In"
        ]
        unlabelled: list[_Anchor] = [] if selector.never else [(namespace, None, None)]
        anchors = self._anchors[item] = min(choices, key=self._crowding, default=unlabelled)
        for anchor in anchors:
            self._buckets.setdefault(anchor, {})[item] = None

    def remove(self, item: T) -> None:
        for anchor in self._anchors.pop(item):
            bucket = self._buckets[anchor]
            del bucket[item]
            if not bucket:
                del self._buckets[anchor]

    def candidates(self, namespace: str, labels: Labels) -> Iterator[T]:
        """Every item that matches, once, among others that do not."""
        buckets = self._buckets
        if not buckets:
            return
        for scope in (namespace, None):
            yield from buckets.get((scope, None, None), ())
            for key, value in labels.items():
                yield from buckets.get((scope, key, value), ())

    def _crowding(self, anchors: list[_Anchor]) -> int:
        return sum(len(self._buckets.get(anchor, ())) for anchor in anchors)
