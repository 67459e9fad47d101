import pytest

from scheduler.framework.cache import BYTES_PER_ROW, VectorCache
from scheduler.framework.shards import Shards
from tests.builders import node, pod
from tests.support.objects import running
from tests.support.rig import Rig


class Bench:
    """A cache of each row's requested CPU, which notes how many rows it computes."""

    def __init__(self, node_count=300):
        self.rig = Rig(*(node(f"n-{i}") for i in range(node_count)))
        self.cluster = self.rig.engine.cluster
        self.cache = VectorCache(self.cluster, Shards(threads=1))
        self.computed = []

    def get(self, key=0):
        return self.cache.get(self._compute, key, self.cluster.log)

    def _compute(self, key, rows):
        self.computed.append(rows.size)
        return rows.requested("cpu")


def test_only_changed_rows_are_computed_again():
    bench = Bench()
    assert bench.get().sum() == bench.get().sum() == 0
    bench.rig.add(running("one", "n-3"), running("two", "n-7", "2"))
    assert bench.get()[[3, 7]].tolist() == [1000, 2000]
    assert bench.computed == [bench.cluster.nodes.capacity, 2]


def test_a_vector_that_the_log_no_longer_reaches_is_rebuilt():
    bench = Bench()
    bench.get()
    size = bench.cache.bytes
    bench.rig.add(running("one", "n-3"))
    for _ in range(10_000):
        bench.cluster.log.record(0)
    assert bench.get()[3] == 1000
    assert bench.computed == [bench.cluster.nodes.capacity] * 2
    assert bench.cache.bytes == size


def test_it_is_bounded_in_bytes_and_keeps_what_is_in_use():
    bench = Bench()
    for key in range(1, 2001):
        bench.get(key)
        bench.get(0)
        assert bench.cache.bytes <= BYTES_PER_ROW * bench.cluster.nodes.capacity
    assert len(bench.computed) == 2001
    bench.get(1)
    assert len(bench.computed) == 2002


def test_a_cached_vector_is_read_only_and_is_no_live_column():
    bench = Bench(node_count=1)
    vector = bench.get()
    with pytest.raises(ValueError, match="read-only"):
        vector[0] = 1
    bench.rig.add(pod("web"))
    assert vector[0] == 0
