"""The score of constraints that are only preferred."""

import math

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.plugin import MAX_SCORE
from scheduler.model.labels import HOSTNAME
from scheduler.plugins.pod_topology_spread.constraints import Constraint, Counting
from scheduler.plugins.pod_topology_spread.counts import Domains, counted_rows
from scheduler.state.arrays import Ints, extremes
from scheduler.state.rows import Rows

_Floats = NDArray[np.float64]


def spread_scores(constraints: tuple[Constraint, ...], feasible: Rows) -> Ints:
    """Highest where the fewest matching pods are. Nodes that lack a needed label get 0."""
    cluster, needed = feasible.cluster, constraints[0].nodes.labels
    if needed:
        labelled = feasible.take(counted_rows(cluster, Counting(needed, None, None)))
        if not labelled.all():
            scores = np.zeros(feasible.size, np.int64)
            if labelled.any():
                rows = Rows(cluster, feasible.numbers()[labelled])
                scores[labelled] = spread_scores(constraints, rows)
            return scores
    crowding = _crowding(constraints[0], feasible)
    for constraint in constraints[1:]:
        crowding += _crowding(constraint, feasible)
    crowding += 0.5
    raw = crowding.astype(np.int64)
    least, most = extremes(raw)
    if not most:
        return raw + MAX_SCORE
    raw *= -MAX_SCORE
    raw += MAX_SCORE * (most + least)
    raw //= most
    return raw


def _crowding(constraint: Constraint, rows: Rows) -> _Floats:
    """Counts are weighted by the logarithm of the number of domains among these rows."""
    cluster = rows.cluster
    column = cluster.nodes.column(constraint.topology_key)
    if constraint.topology_key == HOSTNAME:
        on_row = cluster.matcher.matching(constraint.pods).count_by_row(cluster.nodes.capacity)
        crowding: _Floats = np.multiply(rows.take(on_row), math.log(rows.size + 2))
        crowding += constraint.max_skew - 1
        if not constraint.nodes.labels and column.distinct_values < cluster.nodes.count:
            crowding *= rows.take(column.codes) != 0
        return crowding
    codes = rows.take(column.codes)
    counts = Domains.of(constraint, cluster).counts(constraint)
    seen = np.zeros(len(counts), np.bool_)
    seen[codes] = True
    if (empty := column.code_of.get("")) is not None:  # a missing label counts as an empty one
        counts[empty] += counts[0]
        seen[empty], seen[0] = seen[empty] | seen[0], False
    by_domain: _Floats = counts * math.log(np.count_nonzero(seen) + 2) + (constraint.max_skew - 1)
    by_domain[0] = 0
    return by_domain.take(codes)
