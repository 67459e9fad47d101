"""Asks a plain plugin about many nodes in few calls.

Its answer depends only on what it reads. So the answer for one node also holds for every node
that would have given the same values to the same reads, and arrays find those at once.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from scheduler.framework.plain.node import ITS_OWN, Node, Scene
from scheduler.framework.plugin import Reads
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

K = TypeVar("K")
T = TypeVar("T")

# Searching for a node's likes costs about as much as asking about this many nodes, plus a share
# of those that are searched.
_CALLS_PER_SEARCH, _ROWS_PER_CALL = 8, 128
_SEARCHES_ON_TRUST = 4
_STRIDE = 2_654_435_761  # scatters the picks, so that a large group is soon hit wherever it lies


def ask(
    question: Callable[[K, Node], T | None], key: K, rows: Rows, reads: Reads
) -> Iterator[tuple[Ints | int, T]]:
    """Each answer other than None, with the positions that it holds for."""
    scene = Scene(rows, reads)
    left = np.flatnonzero(rows.take(rows.cluster.nodes.present))
    credit, searches = _SEARCHES_ON_TRUST * _search_cost(left), 0
    while credit > 0 and len(left) > _CALLS_PER_SEARCH:
        searches += 1
        at = searches * _STRIDE % len(left)
        scene.trace.clear()
        answer = question(key, next(scene.nodes(left[at : at + 1])))
        alike = np.ones(len(left), np.bool_)
        for read in (ITS_OWN,) if ITS_OWN in scene.trace else scene.trace:
            values = scene.column(read)[left]
            alike &= values == values[at]
        group, left = left[alike], left[~alike]
        credit += len(group) - _search_cost(left)
        if answer is not None:
            yield group, answer
    for node in scene.nodes(left):
        if (answer := question(key, node)) is not None:
            yield node._position, answer


def _search_cost(left: Ints) -> int:
    return _CALLS_PER_SEARCH + len(left) // _ROWS_PER_CALL
