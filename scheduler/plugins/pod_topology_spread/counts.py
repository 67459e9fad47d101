"""Matching pods per domain, and the skews that follow from them."""

import numpy as np

from scheduler.model.taints import HARD_EFFECTS
from scheduler.plugins.pod_topology_spread.constraints import Constraint, Counting
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_required, untolerated_taints
from scheduler.state.nodes import Column
from scheduler.state.rows import Rows


class Domains:
    """Those of one label, over the nodes whose pods count. It lasts until a node changes."""

    def __init__(self, cluster: Cluster, counting: Counting, column: Column) -> None:
        self._matcher = cluster.matcher
        self._codes, self._size = column.codes, len(column.values)
        self.unlabelled: Mask = column.codes == 0
        # Pods on other nodes go to one more code, which is then cut off.
        self._bins = np.where(_counted_rows(cluster, counting), column.codes, self._size)
        self.counted: Ints = np.bincount(self._bins)[: self._size].nonzero()[0]

    @classmethod
    def of(cls, constraint: Constraint, cluster: Cluster) -> "Domains":
        column = cluster.nodes.column(constraint.topology_key)  # one built anew has other codes
        domains: Domains = cluster.nodes.derived(cls, cluster, constraint.nodes, column)
        return domains

    def counts(self, constraint: Constraint) -> Ints:
        """By code."""
        pods = self._matcher.matching(constraint.pods)
        return pods.count_by_code(self._bins, self._size + 1)[:-1]

    def excess(self, constraint: Constraint) -> Ints:
        """By how many pods each domain would pass `maxSkew`. Code 0, no domain, never does."""
        counts = self.counts(constraint)
        excess = counts - self._allowed(constraint, counts)
        excess[0] = 0
        return excess

    def skewed(self, constraint: Constraint, rows: Rows) -> Mask:
        counts = self.counts(constraint)
        is_over = counts > self._allowed(constraint, counts)
        is_over[0] = False
        return is_over.take(rows.take(self._codes))

    def _allowed(self, constraint: Constraint, counts: Ints) -> int:
        """The most that a domain may hold before the pod comes."""
        least = 0
        if len(self.counted) >= max(constraint.min_domains, 1):
            among = counts[self.counted]
            least = among.item(among.argmin())
        return least + constraint.max_skew - constraint.counts_itself


def counted_rows(cluster: Cluster, counting: Counting) -> Mask:
    mask: Mask = cluster.nodes.derived(_counted_rows, cluster, counting)
    return mask


def _counted_rows(cluster: Cluster, counting: Counting) -> Mask:
    rows = Rows(cluster)
    counted = cluster.nodes.present.copy()
    for label in counting.labels:
        counted &= rows.codes(label) != 0
    if counting.node_affinity is not None:
        counted &= match_required(*counting.node_affinity, rows)
    if counting.tolerations is not None:
        counted &= untolerated_taints(counting.tolerations, HARD_EFFECTS, rows) == 0
    return counted
