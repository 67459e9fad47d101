"""No time passes here, so every bind follows from a wake-up. Cost is counted in attempts."""

import pytest

from scheduler.engine.actions import Bind
from tests.builders import ZONE, anti_affinity, configuration, node, pod
from tests.support.objects import namespace, running, service
from tests.support.rig import Rig

CROWD = 2000
WEB = {"app": "web"}


def crowded(cpu_of):
    """`full` has no room, and `side` has a little that the crowd cannot use."""
    rig = Rig(node("full", cpu="8"), node("side", cpu="1"))
    rig.add(running("slot", "full", "4"), running("other", "full", "4"))
    rig.add(*(pod(f"p-{i}", cpu_of(i), labels={"index": str(i)}) for i in range(CROWD)))
    assert rig.attempts == CROWD
    rig.tried.clear()
    return rig


def alike(index):
    return "4"


def unique(index):
    return f"{4000 - index}m"


@pytest.mark.parametrize("cpu_of", [alike, unique])
def test_changes_that_cannot_help_cost_no_attempt(cpu_of):
    rig = crowded(cpu_of)
    rig.add(running("small", "side", "100m"), namespace("lab"), service("web", WEB))
    rig.delete(pod("small"))
    rig.patch(pod("other"), metadata={"labels": WEB})
    rig.patch(node("full"), metadata={"annotations": {"heartbeat": "1"}})
    rig.patch(node("full"), metadata={"labels": {"disk": "ssd"}})
    rig.patch(node("side"), metadata={"labels": {"disk": "ssd"}})
    rig.add(node("tiny", cpu="1"))
    rig.delete(node("tiny"))
    assert rig.attempts == 0


@pytest.mark.parametrize("cpu_of", [alike, unique])
def test_one_freed_slot_goes_to_the_oldest_pod_for_one_attempt(cpu_of):
    rig = crowded(cpu_of)
    rig.delete(pod("slot"))
    assert rig.names(Bind) == ["p-0"]
    assert rig.attempts == 1


@pytest.mark.parametrize("cpu_of", [alike, unique])
def test_a_new_node_costs_one_attempt_for_each_pod_that_it_takes(cpu_of):
    rig = crowded(cpu_of)
    rig.add(node("big", cpu="40"))
    assert rig.names(Bind) == [f"p-{i}" for i in range(10)]
    assert rig.attempts == 10


def test_a_pod_that_was_put_back_to_sleep_is_woken_by_the_next_slot():
    rig = Rig(node("a", cpu="1"), pod("first", "4"), pod("second", "3"))
    rig.patch(node("a"), status={"allocatable": {"cpu": "4"}})
    assert rig.tried.count("default/second") == 1
    rig.delete(pod("first"))
    assert rig.node_of("second") == "a"


def test_a_node_that_grows_while_full_takes_the_pod_once_it_empties():
    rig = Rig(node("a", cpu="2"), running("old", "a", "2"), pod("web", "4"))
    rig.patch(node("a"), status={"allocatable": {"cpu": "4"}})
    rig.delete(pod("old"))
    assert rig.node_of("web") == "a"


def test_the_next_pod_gets_the_slot_if_the_woken_one_is_deleted():
    rig = Rig(node("a"), running("slot", "a", "4"), pod("first", "4"), pod("second", "4"))
    rig.delete(pod("slot"), pod("first"))
    assert rig.names(Bind) == ["second"]


def test_a_finished_pod_frees_its_room():
    rig = Rig(node("a"), running("job", "a", "4"), pod("web"))
    rig.patch(pod("job"), status={"phase": "Succeeded"})
    assert rig.node_of("web") == "a"


def test_a_pod_with_two_obstacles_binds_when_the_second_goes():
    rig = Rig(node("a", unschedulable=True), running("big", "a", "4"), pod("web"))
    rig.patch(node("a"), spec={"unschedulable": False})
    assert rig.node_of("web") is None
    rig.delete(pod("big"))
    assert rig.node_of("web") == "a"


def test_a_new_toleration_wakes_its_pod():
    rig = Rig(node("a", taints=[{"key": "spot", "effect": "NoSchedule"}]), pod("web"))
    rig.patch(pod("web"), spec={"tolerations": [{"key": "spot", "operator": "Exists"}]})
    assert rig.node_of("web") == "a"


def test_a_pod_follows_the_pod_that_it_needs():
    needs_web = {"podAffinity": anti_affinity(WEB)["podAntiAffinity"]}
    rig = Rig(node("a"), node("b"), pod("cache", affinity=needs_web))
    rig.add(pod("web", labels=WEB))
    assert rig.node_of("cache") == rig.node_of("web") is not None


def test_relabelling_a_namespace_lifts_an_anti_affinity():
    avoids = anti_affinity(WEB, namespaceSelector={"matchLabels": {"team": "red"}})
    rig = Rig(node("a"), namespace("lab", team="red"))
    rig.add(running("web", "a", labels=WEB, namespace="lab"), pod("shy", affinity=avoids))
    assert rig.node_of("shy") is None
    rig.patch(namespace("lab"), metadata={"labels": {"team": "blue"}})
    assert rig.node_of("shy") == "a"


def test_a_new_service_wakes_a_pod_that_slept_beside_one_it_does_not_help():
    hard = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    args = {"defaultingType": "List", "defaultConstraints": [hard]}
    plugin = {"name": "PodTopologySpread", "args": args}
    rig = Rig(config=configuration(profiles=[{"schedulerName": "berth", "pluginConfig": [plugin]}]))
    rig.add(node("east", labels={ZONE: "east"}), node("west", cpu="0", labels={ZONE: "west"}))
    rig.add(service("web", WEB), running("old", "east", labels=WEB))
    rig.add(pod("first", labels=WEB), pod("second", labels=WEB | {"tier": "front"}))
    assert rig.names(Bind) == []
    rig.add(service("front", {"tier": "front"}))
    assert rig.names(Bind) == ["second"]


def test_a_service_costs_a_crowd_that_spread_keeps_out_one_attempt():
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    rules = [spread | {"labelSelector": {"matchLabels": WEB}}]
    rig = Rig(node("no-zone"))
    for index in range(100):
        rig.add(pod(f"p-{index}", labels={"index": str(index)}, topologySpreadConstraints=rules))
    rig.add(service("one", {"index": "7"}))
    assert rig.attempts <= 101


def test_a_nominee_is_woken_even_if_its_twin_on_another_node_is_not_helped():
    shy = {"priority": 9, "preemptionPolicy": "Never", "affinity": anti_affinity(WEB, ZONE)}
    rig = Rig(*(node(name, labels={ZONE: name[0]}) for name in ("e1", "e2", "w1")))
    rig.add(running("east", "e2", labels=WEB), running("west", "w1", labels=WEB))
    rig.add(running("filler", "e2", "3"))
    for name, nominated in (("first", "w1"), ("second", "e1")):
        rig.add(pod(name, "4", **shy) | {"status": {"nominatedNodeName": nominated}})
    rig.delete(pod("east"))
    assert rig.names(Bind) == ["second"]
