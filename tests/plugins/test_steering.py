"""Plugins that steer ties, victims and retries. Each case also runs without its plugin."""

from collections import Counter

import pytest

from scheduler.config.extending import extender_settings
from scheduler.config.load import load_config
from scheduler.engine.actions import Announce, Bind, Evict, Patch
from scheduler.engine.events import Refused
from scheduler.model.errors import BerthError
from tests.builders import enabling, node, pod
from tests.claim_builders import mounting, storage_class, volume, volume_claim
from tests.support.explaining import explained
from tests.support.extender_rig import ExtenderRig
from tests.support.objects import budget, running
from tests.support.rig import Rig, config_of
from tests.support.volumes import owners

PRODUCTION = 1_000_000
BIGGER_AND_BIGGER = [node(f"n{cpu}", str(cpu)) for cpu in (2, 3, 4, 6, 10)]
PREFERS_SSD = {
    "nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {
                "weight": 1,
                "preference": {"matchExpressions": [{"key": "ssd", "operator": "Exists"}]},
            }
        ]
    }
}
FULL_SSD = [
    node("ssd", labels={"ssd": ""}),
    node("hdd"),
    running("low", "ssd", "4", labels={"a": "b"}),
]
PICKY = pod("p", "2", priority=10, affinity=PREFERS_SSD)


def choices(rig, count=300):
    return Counter(rig.preview(pod(f"p{each}")).node for each in range(count))


def test_the_node_is_drawn_evenly_from_the_best_few():
    assert choices(Rig(*BIGGER_AND_BIGGER)).keys() == {"n10"}
    drawn = choices(Rig(*BIGGER_AND_BIGGER, config=enabling("RandomAmongBest")))
    assert (drawn.keys(), min(drawn.values()) > 70) == ({"n10", "n6", "n4"}, True)


@pytest.mark.parametrize(
    ("args", "drawn"), [({}, {"a", "b"}), ({"maxPointsBehind": 300}, {"a", "b", "shy"})]
)
def test_a_node_far_behind_the_best_is_not_drawn(args, drawn):
    shy = node("shy", taints=[{"key": "x", "effect": "PreferNoSchedule"}])
    rig = Rig(node("a"), node("b"), shy, config=enabling("RandomAmongBest", **args))
    assert choices(rig, 40).keys() == drawn


def test_nodes_that_tie_for_the_last_place_share_it_and_no_more():
    nodes = [node("best", "16"), *(node(f"n{each}") for each in range(6))]
    drawn = choices(Rig(*nodes, config=enabling("RandomAmongBest", count=2)), 600)
    assert (len(drawn), 250 < drawn["best"] < 350) == (7, True)


@pytest.mark.parametrize(("prefer", "winner"), [("Fewest", "one"), ("Most", "two")])
def test_the_count_of_pods_breaks_ties_and_only_ties(prefer, winner):
    def sized(name, on, cpu, memory):
        return running(name, on, cpu, extra={"memory": memory})

    objects = [node("one"), node("two"), node("fuller"), node("small", "1")]
    objects += [sized("a", "one", "2", "2Gi"), sized("b", "two", "1", "1Gi")]
    objects += [sized("c", "two", "1", "1Gi"), *(sized(n, "fuller", "1", "4Gi") for n in "def")]
    assert choices(Rig(*objects), 40).keys() == {"one", "two"}
    config = enabling("PodCountTieBreak", prefer=prefer)
    assert choices(Rig(*objects, config=config), 40).keys() == {winner}
    assert (
        explained(*objects, pod("p"), config=config).verdict[0].endswith(f"{winner} ranks first.")
    )


def test_an_extender_gives_its_top_grade_to_the_shortlist():
    rig = ExtenderRig(*BIGGER_AND_BIGGER, pod("p"), config=enabling("RandomAmongBest", count=2))
    grades = rig.grades("p", "n2", "n4", "n6", "n10")
    assert (grades[2:], max(grades[:2]) < 10) == ([10, 10], True)


def test_an_extender_evicts_no_pod_of_the_preemptors_band():
    objects = [node("a"), node("b"), pod("p", "2", priority=PRODUCTION + 5)]
    objects += [running("peer", "a", "4", priority=PRODUCTION), running("batch", "b", "4")]
    proposed = {"a": ["peer"], "b": ["batch"]}
    assert ExtenderRig(*objects).preempt("p", **proposed).keys() == {"a", "b"}
    banded = ExtenderRig(*objects, config=enabling("PriorityBands"))
    assert banded.preempt("p", **proposed).keys() == {"b"}


@pytest.mark.parametrize(("priority", "kept"), [(PRODUCTION + 5, set()), (5, {"a"})])
def test_an_extender_passes_an_unseen_victim_only_outside_the_bands(priority, kept):
    objects = [node("a"), running("batch", "a", "4"), pod("p", "2", priority=priority)]
    rig = ExtenderRig(*objects, config=enabling("PriorityBands"))
    assert rig.preempt("p", a=["batch", "unseen"]).keys() == kept


def test_explain_says_that_a_band_protects_its_pods():
    objects = [node("a"), running("peer", "a", "4", priority=PRODUCTION)]
    found = explained(*objects, pod("p", priority=PRODUCTION + 1), config=enabling("PriorityBands"))
    assert "below its priority band, which starts at 1000000" in found.preemption.text


def test_an_extender_takes_fewer_victims_than_it_was_offered():
    small = [running(f"s{each}", "a", started=1) for each in range(4)]
    objects = [node("a", "8"), running("big", "a", "4"), *small, pod("p", "4", priority=9)]
    proposed = [f"s{each}" for each in range(4)]
    assert ExtenderRig(*objects).preempt("p", a=proposed) == {"a": (proposed, 0)}
    fewest = ExtenderRig(*objects, config=enabling("FewestVictims"))
    assert fewest.preempt("p", a=proposed) == {"a": (["big"], 0)}


def test_disabling_preemption_disables_what_refines_it():
    config = enabling("FewestVictims")
    config["profiles"][0]["plugins"]["postFilter"] = {"disabled": [{"name": "DefaultPreemption"}]}
    rig = Rig(node("a"), running("low", "a", "4"), pod("p", priority=9), config=config)
    assert (rig.names(Evict), rig.reason_of("p")) == ([], "Unschedulable")


@pytest.mark.parametrize("name", ["Alternates", "EvictionCost"])
def test_an_extender_refuses_a_file_that_names_what_it_cannot_do(name):
    with pytest.raises(BerthError, match=f"an extender cannot run {name}"):
        extender_settings(config_of(enabling(name)))


def test_an_extender_leaves_out_of_a_preset_what_it_cannot_do():
    [profile] = extender_settings(load_config(None, preset="nova")).profiles
    assert [each.name for each, _ in profile.steering] == ["RandomAmongBest"]


def test_evictable_room_competes_with_free_room():
    assert Rig(*FULL_SSD, PICKY).node_of("p") == "hdd"
    assert Rig(*FULL_SSD, PICKY, config=enabling("EvictionCost", pointsPerVictim=250)).node_of("p")
    rig = Rig(*FULL_SSD, PICKY, config=enabling("EvictionCost"))
    assert (rig.names(Evict), rig.nomination_of("p")) == (["low"], "ssd")
    rig.add(node("new"))
    rig.restart()
    rig.wait(100)
    assert rig.node_of("p") is None
    rig.finish_terminating()
    assert (rig.node_of("p"), rig.names(Evict)) == ("ssd", ["low"])


def test_a_pod_with_room_waits_only_so_long_for_its_victims():
    rig = Rig(*FULL_SSD, PICKY, config=enabling("EvictionCost"))
    rig.wait(121)
    assert (rig.node_of("p"), rig.names(Evict)) == ("hdd", ["low"])


def test_a_pod_whose_eviction_is_refused_takes_the_free_room():
    rig = Rig(*FULL_SSD, config=enabling("EvictionCost"))
    perform = rig.server.perform
    rig.answer_to = lambda w: Refused(w, 403, "no") if isinstance(w, Evict) else perform(w)
    rig.add(PICKY)
    rig.wait(2)
    assert (rig.node_of("p"), rig.names(Evict)) == ("hdd", ["low"])


@pytest.mark.parametrize(
    "objects",
    [
        [budget({"a": "b"}, allowed=5), PICKY],
        [pod("p", "2", priority=10)],
        [pod("p", "2", affinity=PREFERS_SSD)],
        [pod("p", "2", priority=10, affinity=PREFERS_SSD, preemptionPolicy="Never")],
    ],
    ids=["a budget", "no gain", "no higher", "never"],
)
def test_nothing_is_evicted_by_choice(objects):
    rig = Rig(*FULL_SSD, *objects, config=enabling("EvictionCost"))
    assert (rig.node_of("p"), rig.names(Evict)) == ("hdd", [])


def test_explain_shows_an_eviction_by_choice():
    found = explained(*FULL_SSD, PICKY, config=enabling("EvictionCost"))
    assert (found.state, found.node, found.preemption.victims) == (
        "preempts",
        "ssd",
        ["default/low"],
    )


def refusing_binds(rig, *nodes):
    def answer(write):
        is_refused = isinstance(write, Bind) and write.node in nodes
        return Refused(write, 403, "not there") if is_refused else rig.server.perform(write)

    rig.answer_to = answer
    rig.add(pod("p"))
    return rig


def binds(rig):
    return [each.node for each in rig.sent(Bind)]


def test_a_refused_bind_goes_to_the_next_best_node_at_once():
    assert binds(refusing_binds(Rig(*BIGGER_AND_BIGGER), "n10", "n6")) == ["n10"]
    rig = refusing_binds(Rig(*BIGGER_AND_BIGGER, config=enabling("Alternates")), "n10", "n6")
    assert (binds(rig), rig.node_of("p")) == (["n10", "n6", "n4"], "n4")
    assert rig.sent(Announce)[0].note.endswith("not there; trying another node than n10")


@pytest.mark.parametrize(
    ("config", "taken"), [(None, {}), (enabling("Alternates"), {"vb": "data"})]
)
def test_a_refused_reservation_goes_to_another_node_at_once(config, taken):
    nodes = [node("a", "8"), node("b"), storage_class(provisioner="kubernetes.io/no-provisioner")]
    rig = Rig(*nodes, volume("va", on="a"), volume("vb", on="b"), config=config)

    def answer(write):
        is_refused = isinstance(write, Patch) and write.key == "va"
        return Refused(write, 403, "not that") if is_refused else rig.server.perform(write)

    rig.answer_to = answer
    rig.add(volume_claim("data"), pod("p", volumes=mounting("data")))
    assert owners(rig) == taken


def test_after_its_attempts_a_pod_backs_off_and_goes_on_down_the_list():
    config = enabling("Alternates", maxAttempts=2)
    rig = refusing_binds(Rig(*BIGGER_AND_BIGGER, config=config), "n10", "n6", "n4")
    assert (binds(rig), rig.reason_of("p")) == (["n10", "n6"], "SchedulerError")
    rig.wait(1)
    assert binds(rig)[2:] == ["n4", "n3"]


def test_a_failed_bind_is_no_reason_to_evict_and_the_only_node_is_tried_again():
    objects = [node("a"), node("b"), running("low", "b", "4", priority=-1)]
    rig = refusing_binds(Rig(*objects, config=enabling("Alternates")), "a")
    assert binds(rig) == ["a"]
    rig.answer_to = rig.server.perform
    rig.wait(1)
    assert (rig.node_of("p"), rig.names(Evict)) == ("a", [])


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("Alternates", {"maxAttempts": 0}, "maxAttempts: must be from 1 to 100"),
        ("EvictionCost", {"pointsPerVictim": 0}, "pointsPerVictim: must be from 1"),
        ("EvictionCost", {"candidates": 101}, "candidates: must be from 1 to 100"),
        ("RandomAmongBest", {"maxPointsBehind": -1}, "maxPointsBehind: must be from 0"),
        ("RandomAmongBest", {"count": 0}, "count: must be at least 1"),
        ("PodCountTieBreak", {"prefer": "Least"}, "prefer: .*Fewest"),
        (
            "PriorityBands",
            {"bands": [{"lowest": 2, "highest": 1}]},
            r"bands\[0\].highest: is below",
        ),
        ("PriorityBands", {"bands": [{"lowest": 1, "highest": 2}] * 2}, "two of them"),
    ],
)
def test_a_wrong_argument_is_named(name, args, error):
    with pytest.raises(BerthError, match=error):
        config_of(enabling(name, **args))
