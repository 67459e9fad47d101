"""Room that is set aside as it frees, and lent meanwhile."""

import pytest

from tests.builders import anti_affinity, enabling, node, pod
from tests.gang_builders import RACK, annotated, gang, member, racks, slots
from tests.support.gangs import bound, started
from tests.support.rig import Rig

PLAIN_TOO = enabling("Reservations", plainPods=True)


def job(name, on, seconds, cpu="1"):
    return started(pod(name, cpu, activeDeadlineSeconds=seconds), on)


def waited(*objects, config=None):
    rig = Rig(*objects, config=config)
    rig.wait(31)
    return rig


def test_a_gang_gets_room_as_it_frees():
    rig = waited(*slots("a", "b"), job("x", "a", 100), job("y", "b", 200), *gang("g", 2))
    rig.add(pod("stranger"))
    rig.delete(pod("x"))
    assert "kept their room for gang default/g (no autoscaler will help)" in rig.message_of(
        "stranger"
    )
    rig.delete(pod("y"))
    assert bound(rig).keys() == {"g-0", "g-1"}


@pytest.mark.parametrize(
    ("small", "is_lent"),
    [
        (pod("s", activeDeadlineSeconds=160), True),
        (annotated(pod("s"), duration="2m"), True),
        (pod("s", activeDeadlineSeconds=170), False),
        (pod("s"), False),
        (pod("s", priority=1), True),
    ],
)
def test_reserved_room_is_lent_only_to_pods_that_end_in_time(small, is_lent):
    rig = waited(*slots("a", "b"), job("y", "b", 200), *gang("g", 2))
    rig.add(small)
    assert bool(rig.node_of("s")) is is_lent


def test_nothing_is_lent_while_no_end_is_known_or_backfill_is_off():
    short = pod("s", activeDeadlineSeconds=1)
    off = enabling("Reservations", backfill=False)
    for blocker, config in ((started(pod("y"), "b"), None), (job("y", "b", 200), off)):
        rig = waited(*slots("a", "b"), blocker, *gang("g", 2), config=config)
        rig.add(short)
        assert rig.node_of("s") is None


def test_it_reserves_the_nodes_that_free_soonest_and_no_others():
    objects = [node(name, "2") for name in "abc"]
    objects += [job("x", "a", 900), job("y", "b", 100), job("z", "c", 200)]
    rig = waited(*objects, *gang("g", 2, "2"))
    rig.add(pod("s0"), pod("s1"))
    assert bound(rig, "s") == {"s0": "a"}


def test_what_can_never_fit_reserves_nothing():
    service = started(pod("web"), "b")
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
    service["metadata"]["ownerReferences"] = [owner]
    for blocker, size in ((job("y", "b", 200), 3), (service, 2)):
        rig = waited(*slots("a", "b"), blocker, *gang("g", size))
        rig.add(pod("s"))
        assert rig.node_of("s") == "a"


def test_a_reservation_expires():
    rig = waited(*slots("a", "b"), started(pod("y"), "b"), *gang("g", 2))
    rig.add(pod("s"))
    rig.wait(3590)
    assert rig.node_of("s") is None
    rig.wait(20)
    assert rig.node_of("s") == "a"


@pytest.mark.parametrize(("priority", "winner"), [(0, "old"), (1, "new")])
def test_priority_and_then_the_longest_wait_decide_who_reserves(priority, winner):
    rig = waited(*slots("a", "b"), started(pod("y", priority=9), "b"), *gang("old", 2))
    rig.add(*gang("new", 2, priority=priority))
    rig.wait(31)
    rig.add(pod("s"))
    assert f"gang default/{winner}" in rig.message_of("s")
    rig.delete(pod("y"))
    assert bound(rig).keys() == {f"{winner}-0", f"{winner}-1"}


@pytest.mark.parametrize(("config", "taker"), [(None, "small"), (PLAIN_TOO, "large")])
def test_a_plain_pod_reserves_only_if_the_profile_says_so(config, taker):
    rig = waited(node("a", "2"), job("x", "a", 100), pod("large", "2"), config=config)
    rig.add(pod("small"))
    rig.delete(pod("x"))
    assert bound(rig) == {taker: "a"}


def test_a_reservation_ends_with_its_pod_or_its_node():
    for gone in (pod("large"), node("b")):
        objects = [node("a", "2"), node("b", "2"), job("x", "a", 100), job("y", "b", 100)]
        waiting = [pod("large", "2")] if gone["kind"] == "Pod" else gang("g", 2, "2")
        rig = waited(*objects, *waiting, config=PLAIN_TOO)
        rig.add(pod("s0"), pod("s1"))
        before = len(bound(rig, "s"))
        rig.delete(gone)
        assert len(bound(rig, "s")) == before + 1


def test_those_that_were_kept_out_go_before_the_next_reservation():
    rig = waited(*slots("a", "b"), started(pod("y"), "b"), *gang("g", 2), *gang("h", 2))
    rig.add(pod("s"))
    rig.wait(3610)
    assert rig.node_of("s") == "a"


def test_a_borrower_that_starts_late_does_not_put_off_the_start():
    rig = waited(*slots("a", "b", "c"), job("y", "b", 200), *gang("g", 3))
    rig.add(pod("late", activeDeadlineSeconds=160))  # bound, and never shown as started
    rig.wait(100)
    rig.patch(node("b"), metadata={"labels": {"makes": "it-plan-again"}})
    rig.add(pod("s", activeDeadlineSeconds=100))
    assert rig.node_of("late")
    assert rig.node_of("s") is None


def test_members_that_repel_each_other_reserve_a_node_each():
    nodes = [node(name, "2") for name in "ab"]
    apart = {"labels": {"app": "g"}, "affinity": anti_affinity({"app": "g"})}
    rig = waited(*nodes, job("x", "a", 100, "2"), job("y", "b", 200, "2"), *gang("g", 2, **apart))
    rig.delete(pod("x"))
    rig.add(pod("s0"), pod("s1"))
    assert bound(rig, "s") == {"s0": "a"}
    rig.delete(pod("y"))
    assert sorted(bound(rig, "g").values()) == ["a", "b"]


def test_a_gang_reserves_in_the_one_rack_that_frees_first():
    running = [job("x", "a0", 100), job("y", "a1", 900), job("z", "b0", 300)]
    members = gang("g", 2, says={"required_topology": RACK})
    rig = waited(*racks(a=[1, 1], b=[1, 1]), *running, *members)
    rig.delete(pod("x"))
    rig.add(pod("s0"), pod("s1"))
    assert bound(rig, "s") == {"s0": "a0"}


def test_members_of_several_sizes_reserve_what_they_need_together():
    members = [member("large", "g", 2, "3"), member("small", "g", 2, "2")]
    running = [job("x", "a", 100, "2"), job("y", "b", 200, "2")]
    rig = waited(node("a", "4"), node("b", "3"), *running, *members)
    rig.delete(pod("x"))
    rig.add(pod("s0"), pod("s1"), pod("s2"))
    assert bound(rig, "s") == {"s0": "a"}
    rig.delete(pod("y"))
    assert {"large", "small"} <= bound(rig).keys()
