"""Which node a pod with a hint takes, and when."""

import pytest

from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS
from scheduler.engine.actions import Announce, Bind, Report
from tests.builders import configuration, enabling, node, pod
from tests.gang_builders import annotated
from tests.support.locality import WAITING, ZONE, cache, created, level_of, near, two_racks
from tests.support.objects import namespace, running
from tests.support.rig import Rig

BESIDE = {"near_pods": "app=cache"}


def seconds_until_bound(rig, name="p"):
    started = rig.now
    rig.settle()
    while not rig.node_of(name) and rig.now < started + 100:
        rig.wait(0.25)
    return rig.now - started


@pytest.mark.parametrize(
    ("full", "wait", "seconds", "level"),
    [
        ("", "", 0, "pods"),
        ("a1", "", 3, "nodes"),
        ("a1 a2", "", 6, "rack"),
        ("a1 a2 a3", "", 9, "anywhere"),
        ("a1 a2 a3", "0", 0, "anywhere"),
        ("a1 a2", "0s", 0, "rack"),
        ("a1 a2 a3", " 1.5 S ", 4.5, "anywhere"),
        ("a1 a2 a3", "20", 60, "anywhere"),
        ("a1 a2 a3", "Nodes = 10s,, rack=0,", 13, "anywhere"),
        ("a1 a2", "pods=0,nodes=0,rack=1h", 0, "rack"),
    ],
)
def test_it_widens_after_each_levels_wait_and_records_the_level(full, wait, seconds, level):
    rig = Rig(*two_racks(), node("a3", "1", labels={ZONE: "a"}), cache("a1"))
    rig.add(*(running(f"on-{name}", name) for name in full.split()))
    rig.add(near("a2", says={**BESIDE, "locality_wait": wait}))
    assert (seconds_until_bound(rig), level_of(rig)) == (seconds, level)
    assert rig.engine.metrics.levels_reached == {level: 1}
    assert len(rig.sent(Bind)) == 1
    assert [each.reason for each in rig.sent(Report)] == [WAITING] * len(rig.sent(Report))
    assert len(rig.sent(Report)) <= 3


def test_a_pod_without_a_hint_is_placed_while_another_waits():
    rig = Rig(*two_racks("a1"), near("a1"), pod("plain"))
    assert (rig.reason_of("p"), level_of(rig, "plain")) == (WAITING, None)
    assert rig.message_of("p").startswith("waiting for node a1; ")
    assert rig.node_of("plain")
    assert rig.engine.refusals()["Locality", "berth"] == 1
    assert sum(rig.engine.metrics.attempt_seconds["berth", "error"].counts) == 0


@pytest.mark.parametrize(
    ("after", "freed", "level"), [(1, "a1", "nodes"), (4, "a1", "nodes"), (4, "a2", "rack")]
)
def test_room_at_a_level_that_it_takes_wakes_it_at_once(after, freed, level):
    rig = Rig(*two_racks("a1", "a2"), near("a1"))
    rig.wait(after)
    rig.delete(rig.pod(f"on-{freed}"))
    assert (rig.node_of("p"), level_of(rig)) == (freed, level)


def test_one_freed_slot_costs_one_attempt_and_far_room_none():
    rig = Rig(*two_racks("a1", "b1"), *(near("a1", f"p{n}") for n in range(20)))
    before = rig.attempts
    rig.delete(rig.pod("on-b1"))
    assert rig.attempts == before
    rig.delete(rig.pod("on-a1"))
    assert (rig.node_of("p0"), rig.attempts) == ("a1", before + 1)


def test_twins_that_came_at_different_times_keep_their_own_deadlines():
    rig = Rig(*two_racks("a1", "a2"), near("a1", "early"))
    rig.wait(2)
    rig.add(near("a1"))
    assert (seconds_until_bound(rig, "early"), seconds_until_bound(rig)) == (4, 2)


def test_it_follows_the_pods_that_it_wants_to_be_beside():
    rig = Rig(*two_racks("a1", "b1"), cache("a1"), annotated(pod("p"), **BESIDE))
    rig.add(running("second", "b2", "0", labels={"app": "cache"}))
    assert (rig.node_of("p"), level_of(rig)) == ("b2", "pods")


@pytest.mark.parametrize("namespace", ["other", "default"])
def test_pods_of_other_namespaces_and_leaving_ones_do_not_count(namespace):
    rig = Rig(*two_racks("a1"), cache("a1", namespace=namespace))
    if namespace == "default":
        rig.server.terminate(rig.pod("cache"))
    rig.add(annotated(pod("p"), **BESIDE))
    assert level_of(rig) == "anywhere"


@pytest.mark.parametrize(
    "hopeless",
    [
        node("x", "500m"),
        node("x", unschedulable=True),
        node("x", taints=[{"key": "gpu", "effect": "NoSchedule"}]),
    ],
)
def test_it_does_not_wait_for_a_node_that_can_never_take_it(hopeless):
    assert level_of(Rig(*two_racks(), hopeless, near("x"))) == "anywhere"


def test_its_wait_ends_when_the_node_goes():
    rig = Rig(*two_racks("a1"), near("a1"))
    rig.delete(node("a1"))
    assert level_of(rig) == "anywhere"


def test_nodes_without_the_label_share_no_rack():
    rig = Rig(node("x", "1"), node("y"), running("on-x", "x"), near("x"))
    assert (seconds_until_bound(rig), level_of(rig)) == (3, "anywhere")


def test_a_profile_sets_the_racks_label_and_the_wait():
    rig = Rig(config=enabling("Locality", rackLabel="row", wait="1s"))
    rows = [node(name, "1", labels={"row": name[0]}) for name in ("a1", "a2", "b1")]
    rig.add(*rows, running("on-a1", "a1"), near("a1"))
    assert (seconds_until_bound(rig), rig.node_of("p")) == (1, "a2")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_best_level_wins_whatever_the_other_scores_say(preset):
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]}
    liked = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    rig = Rig(settings=load_config(None, preset=preset).settings)
    rig.add(namespace("default"), *two_racks("a1", cpu="4"), running("half", "b1", "3"))
    rig.patch(node("a2"), spec={"taints": [{"key": "x", "effect": "PreferNoSchedule"}]})
    rig.add(near("a1", says={"locality_wait": 0}, affinity={"nodeAffinity": liked}))
    assert rig.node_of("p") == "a2"


def test_a_sample_of_the_nodes_does_not_miss_the_named_one():
    rig = Rig(
        *(node(f"n{n}") for n in range(300)), config=configuration(percentageOfNodesToScore=1)
    )
    rig.add(*(near(f"n{n}", f"p{n}") for n in range(10)))
    assert [rig.node_of(f"p{n}") for n in range(10)] == [f"n{n}" for n in range(10)]


@pytest.mark.parametrize("skew", [0, 3600, -3600])
def test_a_restart_does_not_reset_the_wait_and_the_servers_clock_has_no_say(skew):
    rig = Rig(*two_racks("a1", "a2"))
    rig.now = 10_000.75
    rig.add(created(near("a1"), rig.now + skew))
    rig.wait(4)
    rig.restart()
    assert seconds_until_bound(rig) == 2


@pytest.mark.parametrize(("age", "seconds"), [(0, 6), (3, 4), (60, 0), (-3600, 6)])
def test_a_pod_that_came_while_no_scheduler_ran_counts_from_its_creation(age, seconds):
    rig = Rig(*two_racks("a1", "a2"))
    rig.now = 10_000
    rig.server.create(created(near("a1"), rig.now - age))
    rig.restart()
    assert seconds_until_bound(rig) == seconds


def test_an_earlier_leaders_clock_that_ran_ahead_costs_one_wait_at_most():
    rig = Rig(*two_racks("a1", "a2"))
    rig.now = 10_000
    rig.add(near("a1"))
    rig.now = 5000
    rig.restart()
    assert seconds_until_bound(rig) == 6


def test_the_wait_of_a_gated_pod_begins_when_it_is_let_go():
    gated = created(near("a1", schedulingGates=[{"name": "x"}]), 0)
    rig = Rig(*two_racks("a1"), gated)
    rig.wait(60)
    rig.patch(gated, spec={"schedulingGates": None})
    assert seconds_until_bound(rig) == 3


@pytest.mark.parametrize(
    ("says", "cause", "level"),
    [
        (
            {"near_pods": "app in cache"},
            "near-pods is ignored: 'app in cache' is not a label",
            None,
        ),
        ({"near_pods": "app=a/b"}, "'a/b' is not a label value", None),
        ({"near_pods": "a," * 2049}, "longer than the limit of 4,096", None),
        ({"near_nodes": " ".join(map(str, range(257)))}, "limit of 256 nodes", None),
        ({"near_nodes": "a" * 65_537}, "longer than the limit of 65,536", None),
        ({"near_nodes": "a9"}, "near-nodes: there is no node 'a9'", "anywhere"),
        ({"near_nodes": "a9,a1"}, "there is no node 'a9'", "nodes"),
        ({"near_nodes": "a1", "locality_wait": "soon"}, "'soon' is not a wait", "nodes"),
        ({"near_nodes": "a1", "locality_wait": "-1s"}, "from 0 to 1h", "nodes"),
        ({"near_nodes": "a1", "locality_wait": "61m"}, "from 0 to 1h", "nodes"),
        ({"near_nodes": "a1", "locality_wait": "zone=1s"}, "such as pods=1s", "nodes"),
        ({"near_nodes": "a1", "locality_wait": "rack=1,rack=2"}, "each level once", "nodes"),
    ],
)
def test_a_mistake_gets_one_event_and_the_pod_is_placed_by_the_rest(says, cause, level):
    rig = Rig(node("a1", unschedulable=True), annotated(pod("p"), **says))
    rig.patch(node("a1"), spec={"unschedulable": False})
    notes = [each.note for each in rig.sent(Announce) if each.reason == "LocalityHintIgnored"]
    assert sum(cause in note for note in notes) == 1
    assert (rig.node_of("p"), level_of(rig)) == ("a1", level)


@pytest.mark.parametrize(
    "says",
    [
        {"near_nodes": " B2 ,,\n"},
        {"near_nodes": "node/b2\nnode/b2"},
        {"near_pods": " app in (cache, db) ,\n !old ", "near_nodes": " "},
    ],
)
def test_hints_as_people_type_them(says):
    rig = Rig(*two_racks(), cache("b2"), annotated(pod("p"), **says))
    assert rig.node_of("p") == "b2"
    assert [each.reason for each in rig.sent(Announce)] == ["Scheduled"]
