from collections import Counter

import pytest

from tests.builders import node, pod
from tests.gang_builders import gang, in_group, pod_group
from tests.queue_builders import GPU, LABEL, into, queue, queued
from tests.support.gangs import bound
from tests.support.queues import evicted, reasons, running_by_prefix
from tests.support.rig import Rig

HELD = "WaitingForQueue"


def test_a_held_pod_names_its_cap_and_starts_when_there_is_room_under_it():
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 2}), *queued("a", 4))
    assert reasons(rig) == {"a-2": HELD, "a-3": HELD}
    assert rig.message_of("a-2") == "held by queue a: too little is left of its max of 2 CPU"
    rig.delete(rig.pod("a-0"))
    assert sorted(bound(rig)) == ["a-1", "a-2"]


def test_a_cap_holds_only_pods_that_ask_for_its_resource():
    pods = *queued("a", 1, prefix="gpu", extra={GPU: "1"}), *queued("a", 1)
    rig = Rig(node("n", extra={GPU: "4"}), queue("a", max={GPU: 0}), *pods)
    assert list(bound(rig)) == ["a-0"]
    assert rig.message_of("gpu-0").endswith(f"it asks for 1, and the max is 0 {GPU}")


def test_a_parents_cap_is_shared_by_its_children():
    tree = queue("org", max={"cpu": 4}), queue("x", parent="org"), queue("y", parent="org")
    rig = Rig(node("n", "9"), *tree, *queued("x", 5), *queued("y", 5))
    assert running_by_prefix(rig) == {"x": 2, "y": 2}
    assert "held by queue org" in rig.message_of("x-4")


def test_a_raised_cap_lets_pods_in_and_a_lowered_one_evicts_none():
    rig = Rig(node("n", "9"), capped := queue("a", max={"cpu": 1}), *queued("a", 5))
    for cap in (3, 1):
        rig.patch(capped, spec={"max": {"cpu": cap}})
        rig.wait(1)
        assert len(bound(rig)) == 3
    assert evicted(rig) == []


def test_one_freed_slot_costs_one_or_two_attempts():
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 2}), *queued("a", 200))
    before = rig.attempts
    rig.delete(rig.pod("a-0"))
    rig.wait(5)
    assert len(bound(rig)) == 2
    assert rig.attempts - before <= 2


def test_only_as_many_pods_ask_for_nodes_as_the_cap_could_take():
    """A cap covers a driver and one executor, and five node-sized executors appear."""
    rig = Rig(node("n", "4"), queue("a", max={"cpu": 5}), into("a", pod("driver")))
    rig.add(*queued("a", 5, "4"))
    assert Counter(reasons(rig).values()) == {"Unschedulable": 1, HELD: 4}
    rig.add(node("bought", "4"))
    rig.wait(5)
    assert list(reasons(rig).values()) == [HELD] * 4


def test_another_pod_asks_once_the_first_has_gone():
    rig = Rig(node("n", "1"), queue("a", max={"cpu": 8}), *queued("a", 5, "4"))
    rig.delete(rig.pod("a-0"))
    rig.wait(2)
    assert reasons(rig) == {
        "a-1": "Unschedulable",
        "a-2": "Unschedulable",
        "a-3": HELD,
        "a-4": HELD,
    }


def test_a_pod_stops_asking_once_others_have_used_the_cap():
    rig = Rig(node("n", "2"), queue("a", max={"cpu": 4}), *queued("a", 1, "4"))
    assert reasons(rig) == {"a-0": "Unschedulable"}
    rig.add(small := into("a", pod("small")))
    rig.wait(2)
    assert reasons(rig) == {"a-0": HELD}
    rig.delete(small)
    rig.wait(2)
    assert reasons(rig) == {"a-0": "Unschedulable"}


def test_two_spark_apps_do_not_both_start_a_driver():
    groups = [pod_group(app, minMember=1, minResources={"cpu": "2"}) for app in "xy"]
    drivers = [into("a", in_group(f"{app}-driver", app)) for app in "xy"]
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 2}), *groups, *drivers)
    rig.add(into("a", in_group("x-executor", "x")))
    rig.wait(5)
    assert sorted(bound(rig)) == ["x-driver", "x-executor"]
    assert reasons(rig) == {"y-driver": HELD}
    rig.delete(rig.pod("x-driver"), rig.pod("x-executor"))
    assert list(bound(rig)) == ["y-driver"]


def test_a_gang_is_held_whole_and_reserves_nothing():
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 3}), *queued("a", 1))
    rig.add(*(into("a", each) for each in gang("g", 3)))
    rig.wait(60)
    assert list(reasons(rig).values()) == [HELD] * 3
    rig.add(pod("large", "8"))
    assert rig.node_of("large")
    rig.delete(rig.pod("large"), rig.pod("a-0"))
    assert len(bound(rig, "g-")) == 3


def test_a_gang_in_two_queues_waits():
    first, second = gang("g", 2)
    rig = Rig(node("n"), queue("a"), queue("b"), into("a", first), into("b", second))
    assert "members in queue a and in queue b" in rig.message_of("g-0")


@pytest.mark.parametrize("where", ["full", "empty"])
def test_a_higher_pod_takes_the_place_of_a_lower_one_under_the_cap(where):
    rig = Rig(node("full", "2"), queue("a", max={"cpu": 2}), *queued("a", 2))
    selector = {"kubernetes.io/hostname": where}
    rig.add(node("empty"), into("a", pod("high", priority=9, nodeSelector=selector)))
    rig.wait(20)
    assert len(evicted(rig)) == 1
    assert (rig.node_of("high"), rig.reason_of("high")) == (None, HELD)
    rig.finish_terminating()
    assert rig.node_of("high") == where


def test_two_preemptors_under_a_cap_take_one_victim_each():
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 4}), *queued("a", 4))
    rig.add(*queued("a", 2, prefix="high", priority=9))
    for victim in evicted(rig):
        rig.delete(rig.pod(victim))
        rig.wait(20)
    assert running_by_prefix(rig) == {"a": 2, "high": 2}
    assert len(evicted(rig)) == 2


@pytest.mark.parametrize("label", ["b", "nowhere", None])
def test_relabelling_a_running_pod_frees_nothing(label):
    rig = Rig(node("n", "9"), queue("a", max={"cpu": 1}), queue("b"), *queued("a", 2))
    rig.patch(rig.pod("a-0"), metadata={"labels": {LABEL: label}})
    rig.wait(400)
    assert list(bound(rig)) == ["a-0"]


def test_a_small_pod_asks_once_a_large_one_may_no_longer():
    rig = Rig(node("n", "0"), queue("a", max={"cpu": 2}), queue("b", max={"cpu": 2}))
    rig.add(*queued("a", 1, "2", prefix="large"), *queued("a", 1))
    rig.wait(5)
    rig.patch(rig.pod("large-0"), metadata={"labels": {LABEL: "b"}})
    rig.wait(5)
    assert reasons(rig) == {"large-0": "Unschedulable", "a-0": "Unschedulable"}
