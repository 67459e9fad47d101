from collections import Counter

import pytest

from scheduler.analysis.capacity import compact, headroom
from scheduler.analysis.workloads import workload_of_pod
from scheduler.engine.actions import Bind, Evict
from scheduler.engine.extender.verdicts import NoVerdictError
from tests.builders import node, pod
from tests.generate.dice import Dice
from tests.properties.seeds import seeds
from tests.support.explaining import NOW, explained, fix_texts, world_of
from tests.support.extender_rig import ExtenderRig
from tests.support.nova import POOL, container, pooled, rules_of, using, with_status
from tests.support.objects import pinned_to, running
from tests.support.rig import Rig, settings_of
from tests.support.simulation import of, pending, placed, rehearse, workload

ONE_AT_A_TIME = using("PodCaps", maxStarting=1)


def new(name, cpu="100m", **fields):
    return with_status(pod(name, cpu, **fields))


def start(rig, name):
    rig.patch(rig.pod(name), status={"phase": "Running"})


def bound(rig):
    return [each for each in rig.server.cluster.all("Pod") if each["spec"].get("nodeName")]


def test_a_pool_overrides_the_cap_on_pods():
    nodes = node("a"), pooled("b", "dense"), pooled("c", "open")
    pools = [{"name": "dense", "maxPods": 3}, {"name": "open", "maxPods": 0}]
    objects = *nodes, *(pod(f"p{n}", "100m") for n in range(15))
    rig = Rig(*objects, config=using("PodCaps", maxPods=1, maxStarting=0, pools=pools))
    assert Counter(each.node for each in rig.sent(Bind)) == {"a": 1, "b": 3, "c": 11}
    assert Counter(each.node for each in Rig(*objects).sent(Bind))["a"] > 1


def test_a_pod_preempts_for_the_cap_on_pods_and_its_place_is_held():
    residents = running("low", "a"), running("mid", "a", priority=1)
    rig = Rig(node("a"), *residents, pod("high", priority=5), config=using("PodCaps", maxPods=2))
    assert rig.names(Evict) == ["low"]
    rig.delete(rig.pod("mid"))
    assert rig.node_of("high") == "a"
    foreign = with_status(pod("theirs", schedulerName="other"), nominatedNodeName="a")
    rig = Rig(node("a"), foreign, pod("p"), config=using("PodCaps", maxPods=1))
    assert "were at their cap on pods" in rig.message_of("p")
    rig.delete(foreign)
    assert rig.node_of("p") == "a"


def test_each_start_lets_one_more_in_at_the_cost_of_few_attempts():
    objects = node("a", "64"), *(new(f"p{n}") for n in range(40))
    assert len(bound(Rig(*objects))) == 40
    rig = Rig(*objects, config=using("PodCaps"))
    assert len(bound(rig)) == 8
    attempts = rig.attempts
    start(rig, "p0")
    assert len(bound(rig)) == 9
    assert rig.attempts == attempts + 1


@pytest.mark.parametrize(
    "event",
    [
        lambda rig: rig.patch(rig.pod("first"), status=container("waiting", "ImagePullBackOff")),
        lambda rig: rig.patch(rig.pod("first"), status={"phase": "Failed"}),
        lambda rig: rig.delete(rig.pod("first")),
        lambda rig: rig.patch(node("a"), metadata={"labels": {POOL: "fast"}}),
    ],
)
def test_what_else_opens_a_busy_node(event):
    config = using("PodCaps", maxStarting=1, pools=[{"name": "fast", "maxStarting": 2}])
    rig = Rig(node("a"), new("first"), new("second"), config=config)
    rig.patch(rig.pod("first"), status=container("waiting", "ContainerCreating"))
    assert rig.node_of("second") is None
    event(rig)
    assert rig.node_of("second") == "a"


def test_a_stuck_pod_counts_for_two_minutes_even_across_a_restart():
    rig = Rig(node("a"), with_status(pod("stuck"), since=0), new("p"), config=ONE_AT_A_TIME)
    rig.wait(100)
    rig.restart()
    rig.wait(19)
    assert rig.node_of("p") is None
    rig.wait(2)
    assert rig.node_of("p") == "a"


@pytest.mark.parametrize(
    ("api_version", "affinity", "bound_to"),
    [
        ("apps/v1", pinned_to("a"), "a"),
        ("example.com/v1", pinned_to("a"), None),
        ("apps/v1", pinned_to("a", "b"), None),
        ("apps/v1", {}, None),
    ],
)
def test_only_what_a_daemon_set_would_make_passes_both_caps(api_version, affinity, bound_to):
    agent = of("DaemonSet", "agent", new("agent", affinity=affinity))
    agent["metadata"]["ownerReferences"][0]["apiVersion"] = api_version
    rig = Rig(node("a"), new("first"), agent, config=using("PodCaps", maxPods=1, maxStarting=1))
    assert rig.node_of("agent") == bound_to


def test_a_system_critical_pod_passes_only_the_cap_on_starting_pods():
    rig = Rig(node("a"), new("first"), config=using("PodCaps", maxPods=2, maxStarting=1))
    rig.add(new("high", priority=1_000_000_000))
    rig.add(*(new(name, priority=2_000_000_000, preemptionPolicy="Never") for name in "xy"))
    assert rig.names(Bind) == ["first", "x"]


FAILURES = [container("waiting", "CreateContainerError"), {"phase": "Failed", "reason": "OutOfcpu"}]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_node_that_fails_its_pods_does_not_draw_a_burst(failure):
    rig = Rig(node("bad"), node("good"), *(new(f"p{n}") for n in range(6)), config=ONE_AT_A_TIME)
    for _ in range(5):
        for each in bound(rig):
            is_bad = each["spec"]["nodeName"] == "bad"
            rig.patch(each, status=failure if is_bad else {"phase": "Running"})
    assert Counter(each.node for each in rig.sent(Bind)) == {"bad": 1, "good": 5}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_start_keeps_its_slot_for_two_minutes_even_from_a_namesake(failure):
    rig = Rig(node("a"), new("p"), config=ONE_AT_A_TIME)
    rig.patch(rig.pod("p"), status=failure)
    rig.delete(rig.pod("p"))
    rig.add(new("p"))
    rig.wait(119)
    assert rig.node_of("p") is None
    rig.wait(2)
    assert rig.node_of("p") == "a"


def test_a_failed_start_is_not_held_against_the_next_node():
    rig = Rig(node("a"), new("p"), config=ONE_AT_A_TIME)
    rig.patch(rig.pod("p"), status=FAILURES[0])
    rig.delete(rig.pod("p"))
    rig.delete(node("a"))
    rig.add(node("b"), new("q"))
    rig.wait(121)
    assert (rig.sent(Bind)[-1].node, rig.attempts) == ("b", 2)
    assert list(rig.engine.cluster.nodes.row_of) == ["b"]


def test_a_pod_that_waits_for_a_start_neither_evicts_nor_asks_for_a_node():
    busy = node("a"), new("slow", nodeName="a")
    rig = Rig(*busy, node("b"), running("low", "b", "4"), config=ONE_AT_A_TIME)
    rig.add(new("high", "2", priority=5))
    assert rig.reason_of("high") is None
    rig.wait(31)
    assert rig.reason_of("high") == "SchedulerError"
    assert "cap on starting pods (1 on a)" in rig.message_of("high")
    start(rig, "slow")
    assert (rig.node_of("high"), rig.sent(Evict)) == ("a", [])


def test_a_preemptor_evicts_only_for_room_and_keeps_that_while_it_waits():
    residents = running("big", "a", "3"), new("slow", nodeName="a")
    rig = Rig(node("a"), *residents, new("high", "2", priority=5), config=ONE_AT_A_TIME)
    rig.finish_terminating()
    assert (rig.node_of("high"), rig.nomination_of("high")) == (None, "a")
    start(rig, "slow")
    assert (rig.node_of("high"), rig.names(Evict)) == ("a", ["big"])


def test_paused_pods_become_unschedulable_once_the_room_has_gone():
    rig = Rig(node("a", "2"), *(new(f"p{n}", "1") for n in range(5)), config=ONE_AT_A_TIME)
    start(rig, "p0")
    start(rig, "p1")
    assert [rig.reason_of(f"p{n}") for n in (2, 3, 4)] == ["Unschedulable"] * 3


def test_a_start_wakes_no_pod_that_waits_for_something_else():
    for config in (None, ONE_AT_A_TIME):
        rig = Rig(node("a"), new("first"), new("huge", "9"), config=config)
        attempts = rig.attempts
        assert bool(rig.engine.cluster.starting) == bool(config)
        start(rig, "first")
        assert rig.attempts == attempts


@pytest.mark.parametrize("seed", seeds(15))
def test_caps_hold_and_no_pod_sleeps_through_its_turn(seed):
    dice = Dice(seed)
    config = using("PodCaps", maxPods=4, maxStarting=1, pools=[{"name": "x", "maxStarting": 2}])
    rig = Rig(node("a"), pooled("b", "x"), config=config)
    for step in range(50):
        there = [each["metadata"]["name"] for each in bound(rig)]
        action = dice.choice(["add", "add", "start", "start", "delete", "finish"])
        if action == "add" or not there:
            rig.add(new(f"p{step}", dice.choice(["500m", "2"]), priority=dice.choice([0, 0, 5])))
        elif action == "start":
            start(rig, dice.choice(there))
        elif action == "delete":
            rig.delete(rig.pod(dice.choice(there)))
        else:
            rig.finish_terminating()
        counts, starting = Counter(), Counter()
        for each in rig.server.cluster.all("Pod"):
            if node_name := each["spec"].get("nodeName"):
                counts[node_name] += 1
                is_leaving = "deletionTimestamp" in each["metadata"]
                starting[node_name] += each["status"]["phase"] == "Pending" and not is_leaving
            else:
                assert rig.preview(each).node is None
        assert max(counts.values(), default=0) <= 4
        assert starting <= Counter(a=1, b=2)


def test_the_extender_has_kube_scheduler_try_again_when_only_a_start_is_in_the_way():
    rig = ExtenderRig(node("a"), node("b"), new("x"), new("y"), new("z"), config=ONE_AT_A_TIME)
    rig.bind("x", "a")
    assert rig.passing("y", "a", "b") == ["b"]
    rig.bind("y", "b")
    with pytest.raises(NoVerdictError, match="waiting for other pods to start"):
        rig.screen("z", "a", "b")
    start(rig, "x")
    assert rig.passing("z", "a", "b") == ["a"]


def test_explain_gives_the_numbers_and_a_fix():
    found = explained(node("a"), running("r", "a"), pod("p"), config=using("PodCaps", maxPods=1))
    assert rules_of(found) == [("at its cap on pods", "1 there, of 1 allowed")]
    assert set(fix_texts(found)) == {"add a node like a", "move pod default/r off a, or delete it"}
    slow = with_status(pod("slow", nodeName="a"), since=NOW - 60)
    found = explained(node("a"), node("b"), slow, pod("p"), config=ONE_AT_A_TIME)
    assert found.groups[0].rules[0].pods_in_the_way == ["default/slow"]
    found = explained(node("a"), slow, pod("p"), config=ONE_AT_A_TIME)
    assert "waiting for other pods to start" in found.verdict[0]
    stuck = with_status(slow, since=NOW - 7 * 86_400)
    assert explained(node("a"), stuck, pod("p"), config=ONE_AT_A_TIME).state == "fits"


def test_simulate_and_capacity_mind_only_the_cap_on_pods():
    config = using("PodCaps", maxPods=20, maxStarting=1)
    objects = node("a"), node("b"), new("slow", nodeName="a")
    web = workload("Deployment", "web", 45, "10m")
    result = rehearse(*objects, apply=[web], settings=settings_of(config))
    assert (len(placed(result)), len(pending(result))) == (39, 6)
    assert {each.started for each in result.placements if each.node} == {0}
    assert compact(world_of(*objects, config=config)).needed == 1
    world = world_of(*objects, config=config)
    assert headroom(world, workload_of_pod(pod("p", "10m"), world.snapshot)).copies == 39
