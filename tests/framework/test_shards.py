import numpy as np
import pytest

from scheduler.framework.shards import Shards
from tests.builders import node
from tests.support.rig import Rig


@pytest.fixture
def cluster():
    cluster = Rig(*(node(f"n-{i}") for i in range(16))).engine.cluster
    assert cluster.nodes.capacity == 16
    return cluster


@pytest.mark.parametrize(
    ("threads", "min_rows", "sizes"),
    [(3, 1, [5, 5, 6]), (8, 8, [8, 8]), (8, 9, [16]), (1, 1, [16])],
)
def test_rows_are_split_within_both_limits_and_joined_in_order(cluster, threads, min_rows, sizes):
    computed = []

    def number(rows):
        computed.append(rows.size)
        return rows.take(np.arange(16))

    assert Shards(threads, min_rows).map(cluster, number).tolist() == list(range(16))
    assert sorted(computed) == sizes


def test_an_error_on_another_thread_reaches_the_caller(cluster):
    def fail_beyond_the_first(rows):
        if rows.index.start:
            raise KeyError("odd")
        return rows.filled(True)

    with pytest.raises(KeyError, match="odd"):
        Shards(threads=2, min_rows=1).map(cluster, fail_beyond_the_first)
