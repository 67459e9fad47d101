"""Each scene must fail when the scheduler does something else."""

import io
from unittest.mock import Mock

import pytest
from rich.console import Console

from scheduler.model.errors import BerthError
from scheduler.sandbox.demo import scenes
from scheduler.sandbox.demo.cluster import DemoCluster, DemoNode, DemoPod
from scheduler.sandbox.demo.screen import Screen

NODES = [DemoNode("zone-a", "a", 8), DemoNode("zone-b", "b", 8)]


def pod(app, node, name="pod", cpus=1):
    return DemoPod(name, app, node, cpus, "Running", "")


def play(scene, running, pods=([], [], []), reason=""):
    cluster = Mock(DemoCluster)
    cluster.nodes.return_value = NODES
    cluster.pods.side_effect = pods
    cluster.wait_until_running.return_value = running
    cluster.wait_for.return_value = reason
    scene(cluster, Screen(Console(file=io.StringIO())))


def test_an_empty_zone():
    with pytest.raises(BerthError, match="9 in zone-a, 0 in zone-b"):
        play(scenes.spreading, [pod("web", "a")] * 9)


def test_replicas_that_share_a_node():
    with pytest.raises(BerthError, match="one replica on each node"):
        play(scenes.anti_affinity, [pod("cache", node) for node in "aabc"])


@pytest.mark.parametrize("apps", [["batch"] * 4, ["batch", "batch", "web"], []])
def test_the_wrong_victims(apps):
    victims = [pod(app, "a", str(number)) for number, app in enumerate(apps)]
    with pytest.raises(BerthError, match="3 batch pods to leave a"):
        play(scenes.preemption, [pod("checkout", "a")], ([], victims, []))


def test_a_reason_without_the_cause():
    with pytest.raises(BerthError, match=r"Insufficient example\.com/gpu"):
        play(scenes.pending, [], reason="0/4 nodes are available.")


def test_a_pod_is_as_wide_as_its_request():
    output = io.StringIO()
    pods = [pod("checkout", "a", cpus=3), pod("web", "a"), pod("trainer", "")]
    Screen(Console(file=output, width=80)).draw([DemoNode("zone-a", "a", 5)], pods)
    assert output.getvalue().strip() == "zone-a  a  [ web ][     checkout      ]   ."


def test_long_text_wraps_without_trailing_spaces():
    output = io.StringIO()
    screen = Screen(Console(file=output, width=20))
    screen.say("")
    screen.say("Berth evicted batch-1 from a", indent=4)
    assert output.getvalue() == "\n    Berth evicted\n    batch-1 from a\n"
