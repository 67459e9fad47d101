"""Matching pods per domain, and the skews and scores that follow from them."""

import math

import numpy as np

from scheduler.framework.plugin import MAX_SCORE
from scheduler.model.labels import HOSTNAME
from scheduler.model.taints import HARD_EFFECTS
from scheduler.plugins.pod_topology_spread.constraints import Constraint, Counting
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_required, untolerated_taints
from scheduler.state.rows import Rows


def counted_rows(cluster: Cluster, counting: Counting) -> Mask:
    mask: Mask = cluster.nodes.derived(_counted_rows, cluster, counting)
    return mask


def counted_domains(constraint: Constraint, cluster: Cluster) -> Ints:
    codes: Ints = cluster.nodes.derived(
        _domains, cluster, constraint.nodes, constraint.topology_key
    )
    return codes


def excess_by_domain(constraint: Constraint, cluster: Cluster) -> Ints:
    """By how many pods each domain would pass `maxSkew`. Code 0, no domain, never does."""
    counts = count_by_domain(constraint, cluster)
    domains = counted_domains(constraint, cluster)
    least = int(counts[domains].min()) if len(domains) >= max(constraint.min_domains, 1) else 0
    excess = counts + (constraint.counts_itself - least - constraint.max_skew)
    excess[0] = 0
    return excess


def spread_scores(constraints: tuple[Constraint, ...], feasible: Rows) -> Ints:
    """Highest where the fewest matching pods are. Nodes that lack a needed label get 0."""
    cluster, needed = feasible.cluster, constraints[0].nodes.labels
    if needed:
        labelled = feasible.take(counted_rows(cluster, Counting(needed, None, None)))
        if not labelled.all():
            scores = np.zeros(feasible.size, np.int64)
            if labelled.any():
                rows = feasible.take(np.arange(cluster.nodes.capacity))[labelled]
                scores[labelled] = spread_scores(constraints, Rows(cluster, rows))
            return scores
    crowding = sum(_crowding(constraint, feasible) for constraint in constraints)
    raw: Ints = (np.asarray(crowding) + 0.5).astype(np.int64)
    most, least = int(raw.max()), int(raw.min())
    return MAX_SCORE * (most + least - raw) // most if most else raw + MAX_SCORE


def _crowding(constraint: Constraint, rows: Rows) -> np.typing.NDArray[np.float64]:
    """Counts are weighted by the logarithm of the number of domains among these rows."""
    cluster = rows.cluster
    column = cluster.nodes.column(constraint.topology_key)
    codes = rows.take(column.codes)
    if constraint.topology_key == HOSTNAME:
        on_row = cluster.matcher.matching(constraint.pods).count_by_row(cluster.nodes.capacity)
        crowding = rows.take(on_row) * math.log(rows.size + 2) + (constraint.max_skew - 1)
        return crowding if constraint.nodes.labels else crowding * (codes != 0)
    counts = count_by_domain(constraint, cluster)
    seen = np.zeros(len(counts), np.bool_)
    seen[codes] = True
    if (empty := column.code_of.get("")) is not None:  # a missing label counts as an empty one
        counts[empty] += counts[0]
        seen[empty], seen[0] = seen[empty] | seen[0], False
    by_domain = counts * math.log(np.count_nonzero(seen) + 2) + (constraint.max_skew - 1)
    by_domain[0] = 0
    return by_domain[codes]


def count_by_domain(constraint: Constraint, cluster: Cluster) -> Ints:
    column = cluster.nodes.column(constraint.topology_key)
    rows = cluster.matcher.matching(constraint.pods).rows()
    rows = rows[counted_rows(cluster, constraint.nodes)[rows]]
    return np.bincount(column.codes[rows], minlength=len(column.values))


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


def _domains(cluster: Cluster, counting: Counting, topology_key: str) -> Ints:
    codes = cluster.nodes.column(topology_key).codes[counted_rows(cluster, counting)]
    return np.flatnonzero(np.bincount(codes))
