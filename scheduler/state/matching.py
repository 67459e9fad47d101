"""Which placed pods match a query, kept up as pods come and go."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from scheduler.model.affinity import PodQuery
from scheduler.model.groupings import Namespace
from scheduler.model.labels import Requirement, Selector
from scheduler.model.pod import Pod
from scheduler.state.label_index import NAMESPACE, LabelIndex
from scheduler.state.podset import Crowd, PodSet
from scheduler.state.selector_index import SelectorIndex

_MAX_QUERIES = 4096
_MEMBERS_PER_POD = 4
_SPARE_MEMBERS = 100_000
_FEW = 8  # candidates, for which no further index is built


class PodMatcher:
    def __init__(
        self, pods: Mapping[str, Pod], rows: Mapping[str, int], namespaces: Mapping[str, Namespace]
    ) -> None:
        self._pods, self._rows, self._namespaces = pods, rows, namespaces
        self._answers: OrderedDict[PodQuery, PodSet] = OrderedDict()
        self._members = 0
        self._queries: SelectorIndex[PodQuery] = SelectorIndex()
        self._labels: LabelIndex | None = None

    def matches(self, query: PodQuery, pod: Pod) -> bool:
        if not query.selector.matches(pod.labels):
            return False
        namespace = self._namespaces.get(pod.namespace)
        for scope in query.scopes:
            if not scope.include(pod.namespace, namespace.labels if namespace else {}):
                return False
        return query.with_terminating or not pod.terminating

    def matching(self, query: PodQuery) -> PodSet:
        """The placed pods that match. Ask again after any change: unused answers are dropped."""
        answer = self._answers.get(query)
        if answer is not None:
            self._answers.move_to_end(query)
            return answer
        budget = _SPARE_MEMBERS + _MEMBERS_PER_POD * len(self._pods)
        while len(self._answers) >= _MAX_QUERIES or self._members > budget:
            self._forget(next(iter(self._answers)))
        answer = self._answers[query] = PodSet()
        for key in self.scan(query):
            answer.add(key, self._rows[key])
        self._members += len(answer)
        self._queries.add(query, query.selector, query.only_namespaces())
        return answer

    def crowd(self, query: PodQuery, capacity: int) -> Crowd:
        """The rows of `matching`. Queries for all pods but one tenant's share one large set."""
        wider, exception = split_exception(query)
        if exception is None:
            return self.matching(query)
        spared = Requirement(exception.key, "In", exception.values)
        selector = Selector((*wider.selector.requirements, spared))
        narrower = PodQuery(selector, query.scopes, query.with_terminating)
        return self.matching(wider).without(self.matching(narrower), capacity)

    def scan(self, query: PodQuery) -> Iterator[str]:
        """The keys of the placed pods that match, found through the narrowest index."""
        if query.selector.never:
            return iter(())
        labels = self._labels = self._labels or LabelIndex(self._pods)
        required: list[tuple[str | None, Collection[str] | None]] = [
            (each.key, each.values if each.operator == "In" else None)
            for each in query.selector.requirements
            if each.operator in ("In", "Exists")
        ]
        required.sort(key=lambda each: (each[1] is None, labels.count(each[0])))
        if (namespaces := query.only_namespaces()) is not None:
            required.append((NAMESPACE, namespaces))
        narrowest: Sequence[Collection[str]] = [self._pods]
        size = len(self._pods)
        for key, values in required:
            if size > _FEW and (values is not None or labels.count(key) < size):
                buckets = labels.having(key, values)
                if (found := sum(map(len, buckets))) < size:
                    narrowest, size = buckets, found
        return (key for key in chain(*narrowest) if self.matches(query, self._pods[key]))

    def add(self, pod: Pod, row: int) -> None:
        if self._labels is None:  # nothing has been asked that could match
            return
        self._labels.add(pod)
        for query in self._queries.candidates(pod.namespace, pod.labels):
            if self.matches(query, pod):
                self._answers[query].add(pod.key, row)
                self._members += 1

    def remove(self, pod: Pod, row: int) -> None:
        if self._labels is None:
            return
        self._labels.remove(pod)
        for query in self._queries.candidates(pod.namespace, pod.labels):
            answer = self._answers[query]
            self._members -= len(answer)
            answer.discard(pod.key)
            self._members += len(answer)

    def namespaces_changed(self) -> None:
        for query in list(self._answers):
            if any(scope.selector is not None for scope in query.scopes):
                self._forget(query)

    def _forget(self, query: PodQuery) -> None:
        self._members -= len(self._answers.pop(query))
        self._queries.remove(query)


@lru_cache(maxsize=1024)
def split_exception(query: PodQuery) -> tuple[PodQuery, Requirement | None]:
    """The query without its last NotIn, which is where `mismatchLabelKeys` ends up, and that."""
    requirements = query.selector.requirements
    last = next((each for each in reversed(requirements) if each.operator == "NotIn"), None)
    if last is None or query.selector.never:
        return query, None
    others = Selector(tuple([each for each in requirements if each != last]))
    return PodQuery(others, query.scopes, query.with_terminating), last
