"""A cached vector is patched from plain numbers, which must give what the vectors give."""

import random

import pytest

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


def amount(dice):
    return dice.randint(*dice.choice([(0, 8), (0, 2**36), (2**53, MAX_AMOUNT)]))


def cases():
    """A cluster, a pod's amounts, and the resources to score."""
    dice, summed = random.Random(0), (*NAMES, PODS, *SCORED_AS.values())
    for _ in range(300):
        nodes = [[{name: amount(dice) for name in summed} for _ in range(2)] for _ in range(6)]
        asked, scored = (dice.sample(NAMES, dice.randint(0, len(NAMES))) for _ in range(2))
        yield cluster_of(nodes), tuple((name, amount(dice)) for name in asked), scored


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


@pytest.mark.parametrize("kind", ["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"])
def test_fit(kind):
    for cluster, amounts, scored in cases():
        weights = tuple(ResourceWeight(name, 1 + 33 * at) for at, name in enumerate(scored))
        plugin = NodeResourcesFit(scoring_strategy=ScoringStrategy(kind, weights, SHAPE))
        assert_alike(plugin, Requests(amounts, amounts, amounts), cluster)


def test_balanced():
    for cluster, amounts, scored in cases():
        plugin = NodeResourcesBalancedAllocation(tuple(map(ResourceWeight, scored)))
        assert_alike(plugin, amounts, cluster)


def test_no_other_plugin_takes_numbers():
    types = [each.implementation for each in (*DEFAULTS.values(), *OPTIONAL.values())]
    taking = {each for each in types if getattr(each, "takes_numbers", False)}
    assert taking == {NodeResourcesFit, NodeResourcesBalancedAllocation}
