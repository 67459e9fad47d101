"""The terms of pods that are already placed, which apply to incoming pods too."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.model.affinity import Affinity, PodQuery, PodTerm
from scheduler.model.pod import Pod
from scheduler.state.matching import PodMatcher, split_exception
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


class _Likeness(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """Terms that have this in common select the same pods, but for some values of one label."""

    query: PodQuery
    label: str
    repels: bool


@dataclass(slots=True)
class _Family:
    terms: set[PlacedTerm] = field(default_factory=set)
    sparing: dict[str | None, set[PlacedTerm]] = field(default_factory=dict)  # by the label's value


class PlacedTerms:
    """Each distinct term once, with the pods that carry it."""

    def __init__(self) -> None:
        self.carriers: dict[PlacedTerm, PodSet] = {}
        self._families: dict[_Likeness, _Family] = {}
        self._index: SelectorIndex[_Likeness] = SelectorIndex()

    def add(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod.affinity):
            if (pods := self.carriers.get(placed)) is None:
                pods = self.carriers[placed] = PodSet()
                self._file(placed)
            pods.add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        for placed in _terms_of(pod.affinity):
            self.carriers[placed].discard(pod.key)
            if not self.carriers[placed]:
                del self.carriers[placed]
                self._unfile(placed)

    def selecting(self, pod: Pod, matcher: PodMatcher) -> Selecting:
        if not self.carriers:
            return NO_TERMS
        repelling: set[PlacedTerm] = set()
        others: set[PlacedTerm] = set()
        for likeness in self._index.candidates(pod.namespace, pod.labels):
            if matcher.matches(likeness.query, pod):
                family = self._families[likeness]
                sparing = family.sparing.get(pod.labels.get(likeness.label))
                terms = family.terms - sparing if sparing else family.terms
                (repelling if likeness.repels else others).update(terms)
        return Selecting(frozenset(repelling), frozenset(others))

    def _file(self, placed: PlacedTerm) -> None:
        likeness, spared = _likeness(placed)
        if (family := self._families.get(likeness)) is None:
            family = self._families[likeness] = _Family()
            self._index.add(likeness, likeness.query.selector, likeness.query.only_namespaces())
        family.terms.add(placed)
        for value in spared:
            family.sparing.setdefault(value, set()).add(placed)

    def _unfile(self, placed: PlacedTerm) -> None:
        likeness, spared = _likeness(placed)
        family = self._families[likeness]
        family.terms.remove(placed)
        for value in spared:
            family.sparing[value].remove(placed)
            if not family.sparing[value]:
                del family.sparing[value]
        if not family.terms:
            del self._families[likeness]
            self._index.remove(likeness)


def _likeness(placed: PlacedTerm) -> tuple[_Likeness, set[str]]:
    """With the values of the label that this term spares."""
    query, exception = split_exception(placed.term.query)
    label, spared = (exception.key, exception.values) if exception else ("", ())
    return _Likeness(query, label, placed.force is Force.REPELS), set(spared)


@lru_cache(maxsize=1024)
def _terms_of(affinity: Affinity) -> list[PlacedTerm]:
    """A term that a pod repeats comes once, with the sum of its weights."""
    weights: dict[tuple[PodTerm, Force], int] = {(t, Force.REPELS): 1 for t in affinity.repelled}
    for term in affinity.attracted:
        weights[term, Force.ATTRACTS] = weights.get((term, Force.ATTRACTS), 0) + 1
    for term, weight in affinity.preferred:
        weights[term, Force.PREFERS] = weights.get((term, Force.PREFERS), 0) + weight
    return [PlacedTerm(term, force, weight) for (term, force), weight in weights.items()]
