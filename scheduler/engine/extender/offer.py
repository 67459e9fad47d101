"""The nodes that kube-scheduler asks about, as rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from scheduler.model.node import Node
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster

UNSEEN = -1


@dataclass(frozen=True)
class Offer:
    names: list[str]
    # The node at a position, if whole nodes were sent and this one can be read.
    describe: Callable[[int], Node | None] | None = None


@contextmanager
def located(cluster: Cluster, offer: Offer) -> Iterator[Ints]:
    """The row of each node, or UNSEEN. One that only the request shows exists within the block."""
    names = offer.names
    rows = np.fromiter(map(cluster.nodes.row_of.get, names, repeat(UNSEEN)), np.int64, len(names))
    rows[~pick(cluster.nodes.present, rows)] = UNSEEN
    borrowed = []
    try:
        for position in np.flatnonzero(rows == UNSEEN).tolist() if offer.describe else ():
            if offer.describe and (node := offer.describe(position)):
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
