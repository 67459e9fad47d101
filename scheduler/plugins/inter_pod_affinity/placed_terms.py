"""The terms of pods that are already placed, which apply to incoming pods too."""

from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.model.affinity import Affinity, PodTerm
from scheduler.model.pod import Pod
from scheduler.state.matching import PodMatcher
from scheduler.state.podset import PodSet
from scheduler.state.selector_index import SelectorIndex


class Force(IntEnum):
    REPELS = auto()
    ATTRACTS = auto()
    PREFERS = auto()


class PlacedTerm(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    term: PodTerm
    force: Force
    weight: int = 1


class Selecting(NamedTuple):
    """The terms that select a pod."""

    repelling: frozenset[PlacedTerm]
    others: frozenset[PlacedTerm]


NO_TERMS = Selecting(frozenset(), frozenset())


class PlacedTerms:
    """Each distinct term once, with the pods that carry it."""

    def __init__(self) -> None:
        self.carriers: dict[PlacedTerm, PodSet] = {}
        self._index: SelectorIndex[PlacedTerm] = SelectorIndex()

    def add(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod.affinity):
            if (pods := self.carriers.get(placed)) is None:
                pods = self.carriers[placed] = PodSet()
                query = placed.term.query
                self._index.add(placed, query.selector, query.only_namespaces())
            pods.add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod.affinity):
            self.carriers[placed].discard(pod.key)
            if not self.carriers[placed]:
                del self.carriers[placed]
                self._index.remove(placed)

    def selecting(self, pod: Pod, matcher: PodMatcher) -> Selecting:
        if not self.carriers:
            return NO_TERMS
        repelling: list[PlacedTerm] = []
        others: list[PlacedTerm] = []
        for placed in self._index.candidates(pod.namespace, pod.labels):
            if matcher.matches(placed.term.query, pod):
                (repelling if placed.force is Force.REPELS else others).append(placed)
        return Selecting(frozenset(repelling), frozenset(others))


@lru_cache(maxsize=1024)
def _terms_of(affinity: Affinity) -> list[PlacedTerm]:
    """A term that a pod repeats comes once, with the sum of its weights."""
    weights: dict[tuple[PodTerm, Force], int] = {(t, Force.REPELS): 1 for t in affinity.repelled}
    for term in affinity.attracted:
        weights[term, Force.ATTRACTS] = weights.get((term, Force.ATTRACTS), 0) + 1
    for term, weight in affinity.preferred:
        weights[term, Force.PREFERS] = weights.get((term, Force.PREFERS), 0) + weight
    return [PlacedTerm(term, force, weight) for (term, force), weight in weights.items()]
