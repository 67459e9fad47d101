"""From a change to the sleepers that it could help, without asking them all.

Pods come and go all the time, so those that wait for one are filed by what it must be or free.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterator
from itertools import count
from math import inf
from typing import Generic, TypeVar

from scheduler.engine.wake import Cue, WakeRule
from scheduler.framework.change import Change, Changed, Standing
from scheduler.model.affinity import PodTerm
from scheduler.state.selector_index import SelectorIndex

T = TypeVar("T", bound=Hashable)


class Listeners(Generic[T]):
    def __init__(self) -> None:
        self._filed: dict[T, tuple[WakeRule, int]] = {}
        self._for_pods = {each.value: _ForPods[T]() for each in Changed.POD}
        self._others: dict[int, dict[T, None]] = {
            each.value: {} for each in Changed if each not in Changed.POD
        }

    def set(self, sleeper: T, rule: WakeRule, changes: int) -> None:
        """It listens for these kinds of change, and no others."""
        old_rule, old_changes = self._filed.pop(sleeper, (rule, 0))
        if changes:
            self._filed[sleeper] = rule, changes
        if old_rule is rule and old_changes == changes:
            return
        for what, sleepers in self._others.items():
            if changes & what:
                sleepers[sleeper] = None
            else:
                sleepers.pop(sleeper, None)
        for what, index in self._for_pods.items():
            if old_changes & what:
                index.remove(sleeper)
            if changes & what:
                index.add(sleeper, rule)

    def of(self, change: Change) -> list[T]:
        """All that it wakes, among others."""
        if not self._filed:
            return []
        if (index := self._for_pods.get(change.what)) is not None:
            return list(dict.fromkeys(index.candidates(change)))
        self.judged(change)
        return list(self._others[change.what])

    def judged(self, change: Change) -> None:
        """A rule that judges a changed node may go on to wait for room there."""
        if change.what is Changed.NODE:
            for index in self._for_pods.values():
                index.widen(change.row)


class _Shelf:
    """The numbers of cues that wait for one resource, by how much they need of it."""

    def __init__(self) -> None:
        self.needs: list[tuple[int, int]] = []
        self.rows = 0  # a bit for each row where any of them may wait
        self.changes = 0  # since `rows` was exact


class _ForPods(Generic[T]):
    def __init__(self) -> None:
        self._numbers = count()
        self._numbers_of: dict[T, list[int]] = {}
        self._cues: dict[int, tuple[T, Cue]] = {}
        self._for_any: dict[T, None] = {}
        self._by_selector: SelectorIndex[tuple[int, int]] = SelectorIndex()
        self._by_term: dict[PodTerm, dict[int, None]] = {}
        self._shelves: dict[tuple[str, Standing], _Shelf] = {}

    def add(self, sleeper: T, rule: WakeRule) -> None:
        if rule.cues is None:
            self._for_any[sleeper] = None
            return
        numbers = self._numbers_of[sleeper] = []
        for cue in rule.cues:
            numbers.append(number := next(self._numbers))
            self._cues[number] = sleeper, cue
            for at, query in enumerate(cue.pods):
                self._by_selector.add((number, at), query.selector, query.only_namespaces())
            for term in cue.terms:
                self._by_term.setdefault(term, {})[number] = None
            if cue.resource:
                shelf = self._shelves.setdefault((cue.resource, cue.standing), _Shelf())
                insort(shelf.needs, (cue.amount, number))
                shelf.rows |= cue.obstacle.rows

    def remove(self, sleeper: T) -> None:
        self._for_any.pop(sleeper, None)
        for number in self._numbers_of.pop(sleeper, ()):
            _, cue = self._cues.pop(number)
            for at in range(len(cue.pods)):
                self._by_selector.remove((number, at))
            for term in cue.terms:
                del self._by_term[term][number]
                if not self._by_term[term]:
                    del self._by_term[term]
            if cue.resource:
                shelf = self._shelves[cue.resource, cue.standing]
                del shelf.needs[bisect_left(shelf.needs, (cue.amount, number))]
                shelf.changes += 1
                if not shelf.needs:
                    del self._shelves[cue.resource, cue.standing]

    def widen(self, row: int) -> None:
        for shelf in self._shelves.values():
            shelf.rows |= 1 << row
            shelf.changes += 1

    def candidates(self, change: Change) -> Iterator[T]:
        yield from self._for_any
        if not self._cues:
            return
        cues, pod = self._cues, change.pod
        assert pod is not None
        for number, _ in self._by_selector.candidates(pod.namespace, pod.labels):
            yield cues[number][0]
        for term in pod.affinity.repelled:
            yield from (cues[number][0] for number in self._by_term.get(term, ()))
        for (resource, standing), shelf in self._shelves.items():
            if shelf.changes > len(shelf.needs):
                shelf.rows = shelf.changes = 0
                for _, number in shelf.needs:
                    shelf.rows |= cues[number][1].obstacle.rows
            if shelf.rows >> change.row & 1:
                fitting = bisect_right(shelf.needs, (change.room(resource, standing), inf))
                yield from (cues[number][0] for _, number in shelf.needs[:fitting])
