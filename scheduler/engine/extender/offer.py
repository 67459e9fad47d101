"""The nodes that kube-scheduler asks about, as rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from scheduler.model.node import Node
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.nodes import NodeTable

UNSEEN = -1


@dataclass
class Offer:
    names: list[str]
    # The node at a position, if whole nodes were sent.
    describe: Callable[[int], Node] | None = None
    # The rows as last looked up, and the position of the nodes' log at which they were.
    _rows: tuple[Ints, int] | None = None

    def only(self, kept: Mask) -> "Offer":
        """By name. It remembers their rows, as /prioritize is about to ask for just these."""
        rows = self._rows and (self._rows[0][kept], self._rows[1])
        return Offer(list(compress(self.names, kept.tolist())), None, rows)

    def rows(self, nodes: NodeTable) -> Ints:
        if self._rows is None or self._rows[1] != nodes.log.position:
            found = map(nodes.row_of.get, self.names, repeat(UNSEEN))
            rows = np.fromiter(found, np.int64, len(self.names))
            rows[~pick(nodes.present, rows)] = UNSEEN
            self._rows = rows, nodes.log.position
        return self._rows[0].copy()


@contextmanager
def located(cluster: Cluster, offer: Offer) -> Iterator[Ints]:
    """The row of each node, or UNSEEN. One that only the request shows exists within the block."""
    rows = offer.rows(cluster.nodes)
    borrowed = []
    try:
        if offer.describe is not None:
            for position in np.flatnonzero(rows == UNSEEN).tolist():
                node = offer.describe(position)
                row = rows[position] = cluster.row_for(node.name)
                cluster.set_node(row, node)
                borrowed.append(row)
        yield rows
    finally:
        for row in borrowed:
            cluster.set_node(row, None)
            cluster.tidy(row)


def pick(mask: Mask, rows: Ints) -> Mask:
    """The mask at these rows, and False for UNSEEN."""
    return np.append(mask, False)[rows]
