"""From a pod to the selectors that could match it, without trying them all."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from scheduler.model.labels import Labels, Selector

T = TypeVar("T", bound=Hashable)

# A namespace, label key and label value that a pod must have. None stands for any.
_Anchor = tuple[str | None, str | None, str | None]


class SelectorIndex(Generic[T]):
    """Files each item under one label that its selector requires, or else under one key."""

    def __init__(self) -> None:
        self._buckets: dict[str | None, dict[str | None, dict[str | None, dict[T, None]]]] = {}
        self._anchors: dict[T, list[_Anchor]] = {}

    def add(self, item: T, selector: Selector, namespaces: frozenset[str] | None) -> None:
        # Filing under every pair of many namespaces and many values would take their product.
        namespace = next(iter(namespaces)) if namespaces and len(namespaces) == 1 else None
        choices: list[list[_Anchor]] = [
            [(namespace, requirement.key, value) for value in dict.fromkeys(requirement.values)]
            for requirement in selector.requirements
            if requirement.operator == "In"
        ]
        if not choices:
            keys = (each.key for each in selector.requirements if each.operator == "Exists")
            choices = [[(namespace, key, None)] for key in keys]
        unlabelled: list[_Anchor] = [] if selector.never else [(namespace, None, None)]
        anchors = self._anchors[item] = min(choices, key=self._crowding, default=unlabelled)
        for scope, key, value in anchors:
            by_value = self._buckets.setdefault(scope, {}).setdefault(key, {})
            by_value.setdefault(value, {})[item] = None

    def remove(self, item: T) -> None:
        for scope, key, value in self._anchors.pop(item):
            by_key = self._buckets[scope]
            del by_key[key][value][item]
            if not by_key[key][value]:
                del by_key[key][value]
            if not by_key[key]:
                del by_key[key]
            if not by_key:
                del self._buckets[scope]

    def candidates(self, namespace: str, labels: Labels) -> list[T]:
        """Every item that matches, once, among others that do not."""
        found: list[T] = []
        for scope in (namespace, None):
            if (by_key := self._buckets.get(scope)) is None:
                continue
            if None in by_key:
                found += by_key[None][None]
            for key, value in labels.items():
                if (by_value := by_key.get(key)) is not None:
                    found += by_value.get(value, ())
                    found += by_value.get(None, ())
        return found

    def _crowding(self, anchors: list[_Anchor]) -> int:
        buckets = self._buckets
        return sum(
            len(buckets.get(scope, {}).get(key, {}).get(value, ())) for scope, key, value in anchors
        )
