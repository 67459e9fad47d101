"""The terms of pods that are already placed, which apply to incoming pods too."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from scheduler.model.affinity import PodTerm
from scheduler.model.pod import Pod
from scheduler.state.matching import PodMatcher
from scheduler.state.podset import PodSet
from scheduler.state.selector_index import SelectorIndex


class Force(IntEnum):
    REPELS = auto()
    ATTRACTS = auto()
    PREFERS = auto()


class PlacedTerm(NamedTuple):
    term: PodTerm
    force: Force
    weight: int = 1


class PlacedTerms:
    """Each distinct term once, with the pods that carry it."""

    def __init__(self) -> None:
        self.carriers: dict[PlacedTerm, PodSet] = {}
        self._index: SelectorIndex[PlacedTerm] = SelectorIndex()

    def add(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod):
            if placed not in self.carriers:
                self.carriers[placed] = PodSet()
                query = placed.term.query
                self._index.add(placed, query.selector, query.only_namespaces())
            self.carriers[placed].add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod):
            self.carriers[placed].discard(pod.key)
            if not self.carriers[placed]:
                del self.carriers[placed]
                self._index.remove(placed)

    def selecting(self, pod: Pod, matcher: PodMatcher) -> list[PlacedTerm]:
        if not self.carriers:
            return []
        candidates = self._index.candidates(pod.namespace, pod.labels)
        return [placed for placed in candidates if matcher.matches(placed.term.query, pod)]


def _terms_of(pod: Pod) -> Iterator[PlacedTerm]:
    """A term that a pod repeats comes once, with the sum of its weights."""
    affinity = pod.affinity
    if not (affinity.repelled or affinity.attracted or affinity.preferred):
        return
    weights: dict[tuple[PodTerm, Force], int] = {(t, Force.REPELS): 1 for t in affinity.repelled}
    for term in affinity.attracted:
        weights[term, Force.ATTRACTS] = weights.get((term, Force.ATTRACTS), 0) + 1
    for term, weight in affinity.preferred:
        weights[term, Force.PREFERS] = weights.get((term, Force.PREFERS), 0) + weight
    for (term, force), weight in weights.items():
        yield PlacedTerm(term, force, weight)
