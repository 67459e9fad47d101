"""Work is counted in pods that are put to the filters, and in changes that are put to gangs."""

from scheduler.engine.gangs.sleep import Sleep
from scheduler.engine.gangs.sleepers import MAX_ALERT
from scheduler.framework.gangs import search
from tests.builders import node, pod
from tests.gang_builders import RACK, gang, member, racks, slots
from tests.support.gangs import bound, started
from tests.support.rig import Rig


def one_by_one(rig, change, objects):
    for each in objects:
        change(each)
        rig.wait(0.002)


def test_a_large_gang_that_is_partly_bound_is_not_tried_for_each_member_that_goes():
    members = gang("g", 200, count=400)
    rig = Rig(*slots("a"), started(member("first", "g", 200), "a"), *members)
    one_by_one(rig, rig.delete, members)
    assert rig.attempts < 10 * len(members)


def many_waiting(count):
    rig = Rig(node("a", "4"), started(pod("running", "4"), "a"))
    for n in range(count):
        rig.add(*gang(f"g{n:03}", 2, f"{2001 + n}m"))
    return rig


def test_a_change_is_put_to_few_of_many_gangs(monkeypatch):
    rig, asked = many_waiting(100), []
    monkeypatch.setattr(Sleep, "is_ended_by", lambda sleep, _: asked.append(sleep))
    rig.delete(pod("running"))
    assert len(asked) == MAX_ALERT


def test_the_last_of_many_gangs_starts_when_it_alone_fits():
    rig = many_waiting(100)
    rig.add(*gang("last", 2))
    before = rig.attempts
    rig.delete(pod("running"))
    rig.wait(1)
    assert bound(rig).keys() == {"last-0", "last-1"}
    assert rig.attempts - before < 600


def test_the_search_for_unlike_members_is_bounded_over_all_domains(monkeypatch):
    steps, choose = [], search._next_choice
    monkeypatch.setattr(search, "_next_choice", lambda *args: steps.append(1) or choose(*args))
    says = {"required_topology": RACK}
    rig = Rig(*racks(**{f"r{n}-": [4] * 8 for n in range(20)}))
    rig.add(*(member(f"m{n}", "g", 9, f"{2100 + n}m", says=says) for n in range(9)))
    assert not bound(rig)
    assert 0 < len(steps) < 2 * 1024 + 20 * 9
