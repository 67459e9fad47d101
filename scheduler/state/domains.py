"""Pods in each row's domain: the nodes that have the same value of a label as that row."""

from scheduler.state.arrays import Ints, Mask
from scheduler.state.nodes import Column
from scheduler.state.podset import Crowd
from scheduler.state.rows import Rows


def any_in_domain(pods: Crowd, topology: Column, rows: Rows) -> Mask:
    if _is_by_node(topology, rows):
        return rows.take(pods.occupied(len(topology.codes)))
    return (pods.count_by_domain(topology) > 0).take(rows.take(topology.codes))


def count_in_domain(pods: Crowd, topology: Column, rows: Rows, weight: int = 1) -> Ints:
    if _is_by_node(topology, rows):
        return rows.take(pods.count_by_row(len(topology.codes), weight))
    return (pods.count_by_domain(topology) * weight).take(rows.take(topology.codes))


def _is_by_node(topology: Column, rows: Rows) -> bool:
    """If so, a row's own pods are those of its domain. Rows without a node mean nothing."""
    return topology.distinct_values == rows.cluster.nodes.count
