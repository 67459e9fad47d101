"""Set-aside room, as columns."""

import numpy as np

from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.set_aside import SetAside
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster


def kept(asides: tuple[SetAside, ...], resource: str, cluster: Cluster) -> Ints:
    """For all rows."""
    column: Ints = cluster.nodes.derived(_kept, asides, resource, cluster)
    return column


def _kept(asides: tuple[SetAside, ...], resource: str, cluster: Cluster) -> Ints:
    column, row_of = np.zeros(cluster.nodes.capacity, np.int64), cluster.nodes.row_of
    for aside in asides:
        for node, amounts in aside.nodes:
            for name, amount in amounts:
                if name == resource and node in row_of:
                    column[row_of[node]] = min(int(column[row_of[node]]) + amount, MAX_AMOUNT)
    return column
