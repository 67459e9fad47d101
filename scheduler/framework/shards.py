"""Splitting rows over threads. NumPy releases the interpreter lock inside each operation."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

T = TypeVar("T", bound=np.generic)

# Smaller shards lose more to handing over than they gain; see docs/benchmarks.md.
MIN_SHARD_ROWS = 50_000


class Shards:
    def __init__(self, threads: int, min_rows: int = MIN_SHARD_ROWS) -> None:
        self._threads = threads
        self._min_rows = min_rows
        self._pool: ThreadPoolExecutor | None = None

    @classmethod
    def for_this_machine(cls, parallelism: int) -> "Shards":
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return cls(min(parallelism, len(usable) or os.cpu_count() or 1))

    def map(
        self, cluster: Cluster, compute: Callable[[Rows], NDArray[T] | None]
    ) -> NDArray[T] | None:
        """`compute` over all rows. Whether it returns None must not depend on the rows."""
        capacity = cluster.nodes.capacity
        count = min(self._threads, capacity // self._min_rows)
        if count < 2:
            return compute(Rows(cluster))
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self._threads - 1, "shard")
        edges = [capacity * shard // count for shard in range(count + 1)]
        first, *rest = (Rows(cluster, slice(*edge)) for edge in pairwise(edges))
        futures = [self._pool.submit(compute, rows) for rows in rest]
        try:
            parts = [compute(first)]
        finally:
            for future in futures:  # no shard may still be reading when the state next changes
                future.exception()
        parts += [future.result() for future in futures]
        vectors = [part for part in parts if part is not None]
        return np.concatenate(vectors) if vectors else None
