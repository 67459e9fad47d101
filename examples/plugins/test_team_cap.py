from team_cap import TeamCap

from scheduler.testing import Harness, node, pod

RED = {"team": "red"}


def test_a_team_gets_one_pod_a_node():
    harness = Harness(TeamCap(limit=1), node("a"), node("b"), pod("old", labels=RED, node="a"))
    assert harness.schedule(pod("second", labels=RED)).node == "b"

    third = harness.schedule(pod("third", labels=RED))
    assert third.node is None
    assert third.refused["a"] == "node(s) were at the team's limit"


def test_an_urgent_pod_takes_a_teammates_place():
    harness = Harness(TeamCap(limit=1), node("a"), pod("old", labels=RED, node="a"))
    assert harness.schedule(pod("urgent", labels=RED, priority=10)).victims == ("old",)
