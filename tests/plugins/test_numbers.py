"""A cached vector is patched from plain numbers, which must give what the vectors give."""

from hypothesis import given
from hypothesis import strategies as st

from scheduler.config.registry import DEFAULTS, OPTIONAL
from scheduler.framework.cache import VectorCache
from scheduler.framework.runner import Runner
from scheduler.framework.shards import Shards
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import PODS, SCORED_AS, Requests
from scheduler.plugins.node_resources import NodeResourcesBalancedAllocation, NodeResourcesFit
from scheduler.plugins.node_resources.strategy import Ratio, ScoringStrategy, ShapePoint
from scheduler.plugins.node_resources.weights import ResourceWeight
from scheduler.state.cluster import Cluster
from scheduler.state.one_row import OneRow
from scheduler.state.rows import Rows

NAMES = ("cpu", "memory", "ephemeral-storage", "example.com/gpu")
SHAPE = Ratio((ShapePoint(0, 2), ShapePoint(40, 10), ShapePoint(90, 0)))

amount = st.integers(0, 8) | st.integers(0, 2**36) | st.integers(2**53, MAX_AMOUNT)
sums = st.fixed_dictionaries(dict.fromkeys((*NAMES, PODS, *SCORED_AS.values()), amount))
asked = st.dictionaries(st.sampled_from(NAMES), amount).map(lambda each: tuple(each.items()))
names = st.lists(st.sampled_from(NAMES), unique=True)


def cluster_of(nodes):
    cluster = Cluster()
    for number, (allocatable, requested) in enumerate(nodes):
        row = cluster.row_for(str(number))
        cluster.nodes.allocatable.add(row, allocatable.items(), +1)
        cluster.requested.add(row, requested.items(), +1)
    return cluster


def assert_alike(plugin, key, cluster):
    runner, every = Runner(plugin, cluster, VectorCache(cluster, Shards(1))), Rows(cluster)
    rows = range(every.size)
    scores = plugin.score(key, every)
    expected = [None] * every.size if scores is None else scores.tolist()
    assert [plugin.score(key, OneRow(cluster, row)) for row in rows] == expected
    assert [runner.refuses(key, row) for row in rows] == runner.failing_among(key, every).tolist()


@given(
    st.lists(st.tuples(sums, sums), min_size=1, max_size=3),
    asked,
    names,
    st.sampled_from(("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")),
    st.integers(1, 100),
)
def test_fit(nodes, amounts, scored, kind, weight):
    weights = tuple(ResourceWeight(name, 1 if at else weight) for at, name in enumerate(scored))
    plugin = NodeResourcesFit(scoring_strategy=ScoringStrategy(kind, weights, SHAPE))
    assert_alike(plugin, Requests(amounts, amounts, amounts), cluster_of(nodes))


@given(st.lists(st.tuples(sums, sums), min_size=1, max_size=3), asked, names)
def test_balanced(nodes, amounts, scored):
    plugin = NodeResourcesBalancedAllocation(tuple(map(ResourceWeight, scored)))
    assert_alike(plugin, amounts, cluster_of(nodes))


def test_no_other_plugin_takes_numbers():
    types = [each.plugin_type for each in (*DEFAULTS.values(), *OPTIONAL.values())]
    taking = {each for each in types if getattr(each, "takes_numbers", False)}
    assert taking == {NodeResourcesFit, NodeResourcesBalancedAllocation}
