"""Changes that come between a gang's decision and its effects, or while it sleeps."""

import pytest

from scheduler.engine.actions import Bind, Evict, Report
from tests import claim_builders as claims
from tests.builders import anti_affinity, node, pod
from tests.gang_builders import RACK, gang, in_group, member, pod_group, racks, slots
from tests.properties import controllers
from tests.support.gangs import bound, started
from tests.support.rig import Rig


def provision(rig):
    while chore := next(controllers.chores(rig.server), None):
        chore()
        rig.settle()


def with_volume(name, size, **fields):
    user = member(name, "g", size, volumes=claims.mounting(name), **fields)
    return claims.volume_claim(name), user


def test_a_spare_member_waits_while_the_others_wait_for_volumes():
    rig = Rig(node("a"), claims.storage_class(), *with_volume("m0", 2), member("m1", "g", 2))
    rig.add(member("spare", "g", 2))
    rig.wait(5)
    assert (rig.names(Bind), rig.reason_of("spare")) == ([], "WaitingForGang")
    provision(rig)
    assert bound(rig).keys() == {"m0", "m1", "spare"}


def test_a_member_is_checked_again_without_those_that_were_placed_after_it():
    company = {"podAffinity": anti_affinity({"app": "x"}, RACK)["podAntiAffinity"]}
    first = with_volume("m0", 2, labels={"app": "x"}, affinity=company, nodeSelector={RACK: "a"})
    second = member("m1", "g", 2, labels={"app": "x"})
    rig = Rig(*racks(a=[1], b=[1]), claims.storage_class(), *first, second)
    provision(rig)
    assert bound(rig) == {"m0": "a0", "m1": "b0"}


def test_a_change_to_one_members_claim_wakes_the_gang():
    claim, user = with_volume("m0", 2)
    claim["metadata"]["annotations"] = {claims.SELECTED_NODE: "gone"}
    rig = Rig(node("a"), claims.storage_class(), claim, user, member("m1", "g", 2))
    assert rig.reason_of("m1") == "Unschedulable"
    controllers.give_up(rig.server, claim)
    rig.wait(10)
    provision(rig)
    assert len(bound(rig)) == 2


def test_a_spare_member_that_is_no_longer_held_wakes_the_gang():
    claim, user = with_volume("small", 2)
    others = member("m0", "g", 2), member("huge", "g", 2, "9")
    rig = Rig(node("a"), claims.storage_class(), user, *others)
    rig.add(claim)
    rig.wait(10)
    provision(rig)
    assert bound(rig).keys() == {"m0", "small"}


@pytest.mark.parametrize("lost", [pod("m0"), pod("m1"), pod_group("g"), node("b")])
def test_nothing_is_evicted_for_a_gang_that_has_changed_since_its_plan(lost):
    rig = Rig(*slots("a", "b"), started(pod("x"), "a"), started(pod("y"), "b"))
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(pod_group("g", minMember=2), *(in_group(f"m{n}", "g", priority=9) for n in range(2)))
    rig.server.delete(lost)
    rig.catch_up()
    for write in list(rig.unanswered):
        rig.answer(write)
    rig.stalls = lambda write: False
    rig.wait(10)
    assert rig.names(Evict) == []


def test_the_clock_starts_again_if_the_gang_was_whole_between_two_steps():
    first, second = gang("g", 2, says={"gang_timeout": 60})
    rig = Rig(*slots("a"), started(first, "a"), second)
    rig.wait(50)
    rig.server.patch(second, {"spec": {"nodeName": "elsewhere"}})
    rig.server.delete(second)
    rig.add(member("new", "g", 2, says={"gang_timeout": 60}))
    rig.wait(59)
    assert rig.names(Evict) == []
    rig.wait(1)
    assert rig.names(Evict) == ["g-0"]


def test_a_gang_that_is_released_gives_up_its_nominations():
    first, second = gang("g", 2, says={"gang_timeout": 10}, priority=9)
    rig = Rig(*slots("a", "b"), started(pod("slow"), "b"), started(first, "a"), second)
    assert rig.nomination_of("g-1") == "b"
    rig.wait(25)
    assert (rig.names(Evict), rig.nomination_of("g-1")) == (["slow", "g-0"], None)


def test_a_spare_member_evicts_nothing_once_its_group_is_gone():
    running = started(in_group("m0", "g", priority=9), "a"), started(pod("x"), "b")
    rig = Rig(*slots("a", "b"), pod_group("g", minMember=1), *running)
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(in_group("spare", "g", priority=9))
    rig.delete(pod_group("g"))
    rig.stalls = lambda write: False
    rig.wait(10)
    assert (rig.names(Evict), rig.nomination_of("spare")) == ([], None)


def test_after_a_restart_a_gang_finishes_evicting_the_gang_that_it_broke():
    running = (started(each, on) for each, on in zip(gang("g", 4), "abcd", strict=True))
    rig = Rig(*slots(*"abcd"), *running)
    rig.stalls = lambda write: isinstance(write, Evict) and write.pod.name == "g-3"
    rig.add(*gang("h", 2, priority=9))
    rig.stalls = lambda write: False
    rig.restart()
    rig.wait(30)
    assert bound(rig, "g") == {}


def test_a_minimum_that_grows_while_volumes_are_made_is_heeded():
    user = in_group("m0", "g", volumes=claims.mounting("data"))
    storage = claims.storage_class(), claims.volume_claim("data")
    rig = Rig(node("a"), *storage, pod_group("g", minMember=1), user)
    rig.patch(pod_group("g"), spec={"minMember": 2})
    provision(rig)
    assert rig.names(Bind) == []
    rig.add(in_group("m1", "g"))
    provision(rig)
    assert len(bound(rig)) == 2


def test_a_gang_that_counted_on_another_pods_victim_evicts_it_if_that_pod_does_not():
    rig = Rig(node("a", "2"), started(pod("x", "2"), "a"))
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(pod("first", "2", priority=1))
    rig.add(*gang("g", 2, priority=9))
    rig.stalls = lambda write: False
    rig.wait(10)
    assert rig.names(Evict) == ["x"]


def test_a_spare_member_may_leave_the_rack_once_the_others_have():
    first, spare = gang("g", 1, count=2, says={"required_topology": RACK})
    rig = Rig(*racks(a=[1], b=[1]), started(first, "a0"), spare)
    rig.server.terminate(first)
    rig.wait(10)
    assert bound(rig) == {"g-1": "b0"}


def test_a_replacement_that_awaits_its_volume_is_not_bound_once_it_is_not_enough():
    running = started(member("m0", "g", 2), "a")
    rig = Rig(node("a"), claims.storage_class(), running, *with_volume("new", 2))
    rig.delete(running)
    provision(rig)
    assert rig.names(Bind) == []
