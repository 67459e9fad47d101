"""Users' plugins under the real commands."""

import json
import signal

import pytest

from e2e.support.berth import run_berth
from e2e.support.extender import EXAMPLES
from e2e.support.pods import wait_for_node, wait_for_refusal
from tests.builders import enabling, node, pod

TYPE = "node.kubernetes.io/instance-type"


def test_outside_data_is_awaited_and_survives_a_broken_file(cluster, tmp_path):
    for name in "abc":
        cluster.create(node(name, "64", labels={TYPE: name}))
    cluster.create(pod("early"))
    prices = tmp_path / "prices.json"
    config = enabling("Cheapest", only=True, prices=str(prices), refreshSeconds=0.1)
    with run_berth(cluster, config, plugins=[EXAMPLES / "cheapest.py"]) as berth:
        wait_for_refusal(cluster, "early", "the plugin Cheapest has no data")
        assert "Cheapest has no data: fetch() raised FileNotFoundError" in berth.log
        prices.write_text(json.dumps({"a": 3, "b": 1, "c": 2}))
        assert wait_for_node(cluster, "early") == "b"
        prices.write_text("{")
        berth.wait_for_log("Cheapest keeps its last data: fetch() raised json.decoder.JSONDecode")
        cluster.create(pod("late"))
        assert wait_for_node(cluster, "late") == "b"


ANNOTATED = """
from scheduler import NodePlugin, Reason

class SameRack(NodePlugin):
    def key(self, pod, cluster, now):
        while "spin" in pod.labels:
            pass
        return pod.annotations.get("rack")

    def check(self, key, node):
        return None if node.annotations.get("rack") == key else Reason("node(s) were elsewhere")
"""


@pytest.fixture
def berth(cluster, tmp_path):
    (tmp_path / "rack.py").write_text(ANNOTATED)
    cluster.create(node("a"))
    with run_berth(cluster, enabling("SameRack"), plugins=[tmp_path / "rack.py"]) as berth:
        yield berth


def test_a_change_of_annotation_wakes_the_pod(cluster, berth):
    racked = pod("web")
    racked["metadata"]["annotations"] = {"rack": "r1"}
    cluster.create(racked)
    wait_for_refusal(cluster, "web", "1 node(s) were elsewhere")
    cluster.patch("nodes", "a", {"metadata": {"annotations": {"rack": "r1"}}})
    assert wait_for_node(cluster, "web") == "a"


def test_a_stuck_plugin_is_named_with_its_line_and_berth_can_still_be_stopped(cluster, berth):
    cluster.create(pod("web", labels={"spin": "yes"}))
    berth.wait_for_log("the plugin SameRack has been stuck at rack.py:")
    berth.process.send_signal(signal.SIGTERM)
    assert berth.process.wait(60) == 1
    assert "ERROR stopped while the plugin SameRack was stuck" in berth.log
