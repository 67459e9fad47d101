from pathlib import Path

from cheapest import Cheapest
from smallest_first import SmallestFirst
from zone_cap import ZoneCap

from scheduler.testing import Harness, node, pod

TYPE, ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"


def test_a_new_price_list_moves_the_next_pod():
    nodes = [node(size, labels={TYPE: size}) for size in ("small", "large", "unlisted")]
    harness = Harness(Cheapest(Path(__file__).with_name("prices.json")), *nodes)
    assert harness.schedule(pod("first")).scores == {"small": 100, "large": 0, "unlisted": 0}

    harness.refresh({"small": 0.04, "large": 0.01})
    assert harness.schedule(pod("second")).node == "large"


def test_a_full_zone_closes_all_its_nodes():
    zones = {"a1": "a", "a2": "a", "b1": "b"}
    nodes = [node(name, labels={ZONE: zone}) for name, zone in zones.items()]
    red = {"team": "red"}
    harness = Harness(ZoneCap(limit=1), *nodes, node("lost"), pod("old", labels=red, node="a1"))
    outcome = harness.schedule(pod("new", labels=red))
    assert outcome.node == "b1"
    assert outcome.refused["a2"] == "node(s) were in a zone at the team's limit"
    assert outcome.refused["lost"] == "node(s) had no zone"


def test_small_pods_go_first_within_a_priority():
    pods = [pod("big", cpu="2"), pod("small", cpu="1"), pod("urgent", cpu="3", priority=1)]
    assert Harness(SmallestFirst()).order(*pods) == ["urgent", "small", "big"]
