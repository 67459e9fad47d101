"""What the nodes offer, whatever runs on them."""

import math

import numpy as np

from scheduler.model.node import Node
from scheduler.model.requests import CPU, MEMORY, PODS, is_extended
from scheduler.model.taints import HARD_EFFECTS
from scheduler.plugins.fragmentation.demand import MAX_NEEDS, MAX_SHAPES, Reach
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.lazy import Lazy
from scheduler.state.node_matching import match_required, untolerated_taints
from scheduler.state.rows import Rows

BASIC = (PODS, CPU, MEMORY)
MAX_RESOURCES = 16


def offered_by(node: Node) -> frozenset[str]:
    return frozenset(name for name, amount in node.allocatable.items() if amount)


def _is_cordoned(node: Node) -> bool:
    return node.unschedulable


class Supply:
    """Valid until a node changes."""

    def __init__(self, cluster: Cluster) -> None:
        nodes = cluster.nodes
        self.position = nodes.log.position
        self._rows = rows = Rows(cluster)
        self.is_open: Mask = nodes.present & (rows.map(_is_cordoned, bool) == 0)
        self.within: Lazy[Reach, Mask] = Lazy(self._match, 2 * (MAX_SHAPES + MAX_NEEDS))
        offers = nodes.column(offered_by)
        offered = {
            name
            for code in np.flatnonzero(np.bincount(offers.codes)).tolist()
            for name in offers.values[code] or ()
        }
        others = sorted(offered.difference(BASIC))
        self.totals = {
            name: max(1.0, float(rows.allocatable(name).sum(dtype=np.float64)))
            for name in (*BASIC, *others)[:MAX_RESOURCES]
        }
        # Coarse, since all groups are ranked again when one of these changes.
        self.units = {name: 2.0 ** round(math.log2(total)) for name, total in self.totals.items()}
        self.devices = rows.map(offered_by, lambda names: sum(map(is_extended, names or ())))

    def _match(self, reach: Reach) -> Mask:
        tolerated: Mask = untolerated_taints(reach.tolerations, HARD_EFFECTS, self._rows) == 0
        return self.is_open & tolerated & match_required(reach.selector, reach.terms, self._rows)
