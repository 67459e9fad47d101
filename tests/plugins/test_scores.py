"""Scores that kube-scheduler 1.34.3 was seen to give."""

import pytest

from tests.builders import configuration, node, pod
from tests.support.rig import Rig

BARE = [{"name": "main", "image": "app"}]
POD_LEVEL = {"containers": BARE, "resources": {"requests": {"cpu": "2", "memory": "1Gi"}}}
GIBIBYTE = {"extra": {"memory": "1Gi"}}
SHAPE = {"shape": [{"utilization": 0, "score": 10}, {"utilization": 30, "score": 0}]}
RATIO = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": SHAPE}


@pytest.mark.parametrize(
    ("fields", "strategy", "fit", "balanced"),
    [
        ({"cpu": "2", **GIBIBYTE}, None, [68, 50], [81, 75]),
        (POD_LEVEL, None, [97, 78], [81, 75]),
        ({"containers": BARE}, None, [97, 78], []),
        (GIBIBYTE, {"type": "MostAllocated"}, [18, 37], [93, 87]),
        (GIBIBYTE, RATIO, [39, 17], [93, 87]),
    ],
)
def test_resource_scores_on_an_empty_and_a_used_node(fields, strategy, fit, balanced):
    args = {"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}
    config = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": [args]}])
    nodes = [node(name, "4", "8Gi") for name in "ab"]
    rig = Rig(*nodes, pod("resident", nodeName="b", **GIBIBYTE), config=config)
    scores = rig.preview(pod("incoming", **fields)).scores

    def by_node(plugin):
        return [score for _, score in sorted(scores.get(plugin, {}).items())]

    assert by_node("NodeResourcesFit") == fit
    assert by_node("NodeResourcesBalancedAllocation") == balanced


def test_pod_affinity_is_normalised_in_floating_point():
    def wish(app, weight):
        term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "rack"}
        return {"weight": weight, "podAffinityTerm": term}

    nodes = [node(name, labels={"rack": name}) for name in "abc"]
    residents = [pod(name, labels={"app": name}, nodeName=name) for name in "bc"]
    wishes = {"preferredDuringSchedulingIgnoredDuringExecution": [wish("b", 29), wish("c", 100)]}
    preview = Rig(*nodes, *residents).preview(pod("incoming", affinity={"podAffinity": wishes}))
    assert preview.scores["InterPodAffinity"] == {"a": 0, "b": 2 * 28, "c": 2 * 100}


def test_a_score_that_was_flat_counts_again_once_a_node_differs():
    nodes = [node("large", "64"), node("small", "2")]
    rig = Rig(*nodes, pod("first"))
    assert rig.node_of("first") == "large"
    rig.patch(nodes[0], spec={"taints": [{"key": "old", "effect": "PreferNoSchedule"}]})
    rig.add(pod("second"))
    assert rig.node_of("second") == "small"
