"""A gang as the preemptor."""

import pytest

from scheduler.engine.actions import Evict, Report
from tests.builders import node, pod
from tests.gang_builders import RACK, gang, member, racks, slots
from tests.support.gangs import bound, started
from tests.support.objects import budget
from tests.support.rig import Rig


def low(name, on, cpu="1", **fields):
    return started(pod(name, cpu, **fields), on)


def test_nothing_is_evicted_unless_the_whole_gang_then_fits():
    objects = [*slots("a", "b"), low("low", "a"), low("high", "b", priority=99)]
    rig = Rig(*objects, *gang("g", 2, priority=9))
    rig.wait(1000)
    assert (rig.names(Evict), rig.nomination_of("g-0")) == ([], None)
    rig.delete(pod("high"))
    assert rig.names(Evict) == ["low"]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_gang_binds_when_its_last_victim_has_gone_and_evicts_no_more(restarts):
    objects = [*slots("a", "b", "c", "d"), *(low(f"on-{n}", n) for n in "abc")]
    rig = Rig(*objects, *gang("g", 3, priority=9), pod("stranger"))
    first, second = rig.names(Evict)
    rig.delete(pod(first))
    if restarts:
        rig.restart()
    rig.wait(1000)
    assert (bound(rig, "g"), rig.node_of("stranger")) == ({}, None)
    rig.delete(pod(second))
    assert (len(bound(rig, "g")), len(rig.names(Evict))) == (3, 2)


def test_no_victim_goes_before_a_nomination_is_stored():
    rig = Rig(*slots("a", "b"), low("low", "a"))
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(*gang("g", 2, priority=9))
    assert rig.names(Evict) == []


def test_one_victim_may_make_room_for_several_members():
    objects = [node("a", "4"), node("b", "1"), low("big", "a", "4", priority=1), low("small", "b")]
    assert Rig(*objects, *gang("g", 3, priority=9)).names(Evict) == ["big"]


def test_members_share_a_budgets_allowance():
    guarded = [low(f"web-{n}", n, labels={"app": "web"}) for n in "ab"]
    objects = [*slots("a", "b", "c"), *guarded, low("dear", "c", priority=5)]
    rig = Rig(*objects, budget({"app": "web"}, allowed=1), *gang("g", 2, priority=9))
    assert ("dear" in rig.names(Evict), len(rig.names(Evict))) == (True, 2)


def test_a_gang_preempts_with_its_lowest_members_priority():
    members = [member("head", "g", 2, priority=9), member("worker", "g", 2, priority=1)]
    assert Rig(*slots("a", "b"), low("between", "a", priority=5), *members).names(Evict) == []


def test_victims_come_from_the_one_rack_that_needs_the_fewest():
    full = [
        low(f"{rack}-{n}", f"{rack}0") for rack, count in (("a", 3), ("b", 1)) for n in range(count)
    ]
    rig = Rig(*racks(a=[3], b=[3], c=[2]), *full)
    rig.add(*gang("g", 3, priority=9, says={"required_topology": RACK}))
    assert rig.names(Evict) == ["b-0"]
    rig.finish_terminating()
    assert set(bound(rig, "g").values()) == {"b0"}


def test_nominations_end_with_the_gang():
    rig = Rig(*slots("a", "b"), low("low", "a"), *gang("g", 2, priority=9), pod("stranger"))
    rig.delete(pod("g-0"))
    rig.wait(5)
    assert (rig.nomination_of("g-1"), rig.node_of("stranger")) == (None, "b")
