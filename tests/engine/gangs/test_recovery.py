"""Gangs that are partly bound."""

import pytest

from scheduler.engine.actions import Announce, Evict
from scheduler.engine.events import Refused
from tests.builders import node, pod
from tests.gang_builders import gang, in_group, member, pod_group, slots
from tests.support.gangs import bound, refuse_binds, started
from tests.support.rig import Rig


def half_bound(**says):
    first, second = gang("g", 2, says=says)
    return [started(first, "a"), second]


def test_a_replacement_comes_before_a_stranger_that_has_waited_longer():
    rig = Rig(*slots("a", "b"), *gang("g", 2))
    drained = rig.node_of("g-1")
    rig.patch(node(drained), spec={"unschedulable": True})
    rig.delete(pod("g-1"))
    rig.add(pod("stranger"))
    rig.wait(20)
    rig.add(member("new", "g", 2))
    rig.patch(node(drained), spec={"unschedulable": False})
    assert (rig.node_of("new"), rig.node_of("stranger")) == (drained, None)


def test_after_a_crash_missing_members_come_first():
    rig = Rig(*slots("a", "b"), pod("a-stranger"), *half_bound())
    assert bound(rig) == {"g-0": "a", "g-1": "b"}


def test_room_that_frees_is_kept_until_all_missing_members_fit():
    first, *missing = gang("g", 3)
    rig = Rig(*slots("a", "b"), started(first, "a"), *missing, pod("stranger"))
    assert bound(rig).keys() == {"g-0"}
    rig.add(*slots("c"))
    assert bound(rig).keys() == {"g-0", "g-1", "g-2"}


def test_a_refused_member_keeps_its_room_through_its_backoff():
    rig = Rig(*slots("a", "b"))
    refuse_binds(rig, "g-1")
    rig.add(*gang("g", 2), pod("stranger"))
    rig.wait(30)
    refuse_binds(rig)
    rig.wait(10)
    assert bound(rig).keys() == {"g-0", "g-1"}


def test_a_member_that_is_always_refused_has_the_others_released():
    rig = Rig(*slots("a", "b"))
    refuse_binds(rig, "g-1")
    rig.add(*gang("g", 2, says={"gang_timeout": "1m"}))
    rig.wait(59)
    assert rig.names(Evict) == []
    rig.wait(12)
    assert (rig.names(Evict), bound(rig)) == (["g-0"], {})


@pytest.mark.parametrize(("says", "seconds"), [({}, 600), ({"gang_timeout": "90"}, 90)])
def test_bound_members_are_released_at_the_timeout(says, seconds):
    rig = Rig(*slots("a"), *half_bound(**says))
    rig.wait(seconds - 1)
    assert rig.names(Evict) == []
    rig.wait(1)
    [event] = [each for each in rig.sent(Announce) if each.reason == "Released"]
    assert (event.pod.name, "gang default/g" in event.note) == ("g-0", True)
    rig.finish_terminating()
    rig.wait(1000)
    assert bound(rig) == {}
    rig.add(member("new", "g", 2, says=says), *slots("b"))
    assert bound(rig).keys() == {"g-1", "new"}


def test_a_release_that_fails_is_made_again():
    rig = Rig(*slots("a"), *half_bound(gang_timeout="5s"))
    rig.answer_to = lambda write: Refused(write, 403, "no")
    rig.wait(6)
    rig.answer_to = rig.server.perform
    rig.wait(10)
    assert bound(rig) == {}


def test_a_pod_groups_timeout_counts_and_zero_means_none_given():
    for seconds, evicted in ((30, ["m0"]), (0, [])):
        group = pod_group("g", minMember=2, scheduleTimeoutSeconds=seconds)
        rig = Rig(*slots("a"), group, started(in_group("m0", "g"), "a"), in_group("m1", "g"))
        rig.wait(100)
        assert rig.names(Evict) == evicted


def test_a_gang_that_has_run_and_shrinks_is_left_alone():
    rig = Rig(*slots("a", "b"), *gang("g", 2))
    rig.delete(pod("g-1"))
    rig.wait(5000)
    assert rig.names(Evict) == []


@pytest.mark.parametrize(
    "objects",
    [
        [started(in_group("m0", "gone"), "a"), in_group("m1", "gone")],
        [started(member("m0", "g", 2), "a"), member("m1", "g", 100)],
        [started(member("m0", "g", 2), "a"), member("m1", "g", 2, schedulerName="other")],
    ],
    ids=["no group", "a mistyped size", "another scheduler's"],
)
def test_nothing_is_released_because_of_a_mistake(objects):
    rig = Rig(*slots("a"), *objects)
    rig.wait(5000)
    assert rig.names(Evict) == []


def test_a_member_that_is_deleted_in_mid_start_has_the_others_released():
    rig = Rig(*slots("a", "b"))
    refuse_binds(rig, "g-1")
    rig.add(*gang("g", 2))
    rig.delete(pod("g-1"))
    rig.wait(601)
    assert rig.names(Evict) == ["g-0"]
