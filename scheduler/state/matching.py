"""Which placed pods match a query, kept up as pods come and go."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from itertools import chain

from scheduler.model.affinity import PodQuery
from scheduler.model.groupings import Namespace
from scheduler.model.pod import Pod
from scheduler.state.lazy import Lazy
from scheduler.state.podset import PodSet
from scheduler.state.selector_index import SelectorIndex

_MAX_QUERIES = 4096
_MAX_LABEL_KEYS = 32
_MEMBERS_PER_POD = 4
_SPARE_MEMBERS = 100_000
_NAMESPACE = ""  # indexed like a label; no label has this key

_ByValue = dict[str, set[str]]


class PodMatcher:
    def __init__(
        self, pods: Mapping[str, Pod], rows: Mapping[str, int], namespaces: Mapping[str, Namespace]
    ) -> None:
        self._pods, self._rows, self._namespaces = pods, rows, namespaces
        self._answers: OrderedDict[PodQuery, PodSet] = OrderedDict()
        self._members = 0
        self._queries: SelectorIndex[PodQuery] = SelectorIndex()
        self._by_label: Lazy[str, _ByValue] = Lazy(self._index_label, _MAX_LABEL_KEYS)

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

    def scan(self, query: PodQuery) -> Iterator[str]:
        """The keys of the placed pods that match, found through the narrowest index."""
        if query.selector.never:
            return iter(())
        required: list[tuple[str, Collection[str]]] = [
            (each.key, set(each.values))
            for each in query.selector.requirements
            if each.operator == "In"
        ]
        if (namespaces := query.only_namespaces()) is not None:
            required.append((_NAMESPACE, namespaces))
        choices: list[list[Collection[str]]] = [[self._pods]]
        choices += [[self._by_label[key].get(v, ()) for v in values] for key, values in required]
        narrowest = min(choices, key=lambda buckets: sum(map(len, buckets)))
        return (key for key in chain(*narrowest) if self.matches(query, self._pods[key]))

    def add(self, pod: Pod, row: int) -> None:
        for label, by_value in self._by_label.items():
            _file(by_value, label, pod)
        for query in self._queries.candidates(pod.namespace, pod.labels):
            if self.matches(query, pod):
                self._answers[query].add(pod.key, row)
                self._members += 1

    def remove(self, pod: Pod, row: int) -> None:
        for label, by_value in self._by_label.items():
            if (value := _value(label, pod)) is not None:
                by_value[value].remove(pod.key)
                if not by_value[value]:
                    del by_value[value]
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

    def _index_label(self, label: str) -> _ByValue:
        by_value: _ByValue = {}
        for pod in self._pods.values():
            _file(by_value, label, pod)
        return by_value


def _value(label: str, pod: Pod) -> str | None:
    return pod.namespace if label == _NAMESPACE else pod.labels.get(label)


def _file(by_value: _ByValue, label: str, pod: Pod) -> None:
    if (value := _value(label, pod)) is not None:
        by_value.setdefault(value, set()).add(pod.key)
