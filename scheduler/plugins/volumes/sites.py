"""Which nodes each of many node affinities reaches. Local volumes have one for every node."""

from collections.abc import Iterable

import numpy as np

from scheduler.model.labels import Selector
from scheduler.model.node_affinity import NodeTerm, NodeTerms
from scheduler.state.arrays import Ints
from scheduler.state.nodes import NodeTable


class Sites:
    """Numbers the distinct affinities. None reaches every node."""

    def __init__(self) -> None:
        self._numbers: dict[NodeTerms | None, int] = {}
        self._pairs = np.zeros((2, 0), np.int64)
        self._paired = 0
        self._rows_by_label: dict[str, dict[str, list[int]]] = {}
        self._layout = -1

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, affinity: NodeTerms | None) -> int:
        return self._numbers.setdefault(affinity, len(self._numbers))

    def pairs(self, nodes: NodeTable) -> tuple[Ints, Ints]:
        """A site and a row that it reaches, at each position."""
        if self._layout != nodes.layout:
            self._layout, self._paired, self._pairs = nodes.layout, 0, self._pairs[:, :0]
            self._rows_by_label.clear()
        if self._paired < len(self._numbers):
            sites: list[int] = []
            rows: list[int] = []
            for affinity, site in list(self._numbers.items())[self._paired :]:
                rows += self._reached(affinity, nodes)
                sites += [site] * (len(rows) - len(sites))
            self._pairs = np.hstack([self._pairs, np.array([sites, rows], np.int64)])
            self._paired = len(self._numbers)
        return self._pairs[0], self._pairs[1]

    def _reached(self, affinity: NodeTerms | None, nodes: NodeTable) -> Iterable[int]:
        if affinity is None:
            return range(nodes.capacity)
        reached = set()
        for term in affinity.node_selector_terms:
            selector = Selector(term.match_expressions)
            for row in self._narrowed(term, nodes):
                if (node := nodes.at[row]) is not None and selector.matches(node.labels):
                    reached.add(row)
        return reached

    def _narrowed(self, term: NodeTerm, nodes: NodeTable) -> Iterable[int]:
        choices = [
            [self._rows_with(each.key, nodes).get(value, []) for value in each.values]
            for each in term.match_expressions
            if each.operator == "In"
        ]
        if not choices:
            return range(nodes.capacity)
        return (row for rows in min(choices, key=lambda c: sum(map(len, c))) for row in rows)

    def _rows_with(self, label: str, nodes: NodeTable) -> dict[str, list[int]]:
        if label not in self._rows_by_label:
            by_value = self._rows_by_label[label] = {}
            for row, node in enumerate(nodes.at):
                if node is not None and label in node.labels:
                    by_value.setdefault(node.labels[label], []).append(row)
        return self._rows_by_label[label]
