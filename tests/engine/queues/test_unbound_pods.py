"""Room that a pod has, but is not yet bound to, goes before that of a running pod."""

import pytest

from scheduler.engine.actions import Bind, Evict
from scheduler.engine.events import Refused
from scheduler.model.pod import SYSTEM_CRITICAL
from tests.builders import node, pod
from tests.claim_builders import mounting, storage_class, volume_claim
from tests.gang_builders import member
from tests.queue_builders import into, queue
from tests.support.gangs import bound
from tests.support.queues import evicted
from tests.support.rig import Rig

OWNER = queue("owner", guaranteed={"cpu": 2})


def made(name, queue_name, cpu="2", *, on=None, **fields):
    fields |= {"nodeSelector": {"kubernetes.io/hostname": on}} if on else {}
    each = pod(name, cpu, **fields)
    return into(queue_name, each) if queue_name else each


def waiting(name, queue_name, cpu="2", **fields):
    return volume_claim(name), made(name, queue_name, cpu, volumes=mounting(name), **fields)


def rig_with(*objects, nodes="ab"):
    return Rig(*(node(each, "2") for each in nodes), storage_class(), *objects)


@pytest.mark.parametrize(
    ("of_others", "of_urgent", "priority"),
    [(None, None, 9), ("guest", "guest", 9), ("guest", None, 9), ("guest", "owner", -9)],
)
def test_waiting_pods_give_way_first(of_others, of_urgent, priority):
    rig = rig_with(OWNER, queue("guest"), made("old", of_others, nodeName="a"))
    rig.add(*waiting("one", of_others, "1"), *waiting("two", of_others, "1"))
    rig.add(made("urgent", of_urgent, priority=priority))
    rig.wait(60)
    assert (evicted(rig), rig.node_of("urgent")) == ([], "b")


@pytest.mark.parametrize(
    ("of_urgent", "of_waiting", "priority"),
    [(None, "owner", 0), ("guest", "owner", 0), ("guest", "other", 0), (None, None, 1)],
)
def test_one_that_is_shielded_or_more_important_keeps_its_room(of_urgent, of_waiting, priority):
    rig = rig_with(OWNER, queue("guest"), queue("other"), made("old", None, nodeName="a"))
    rig.add(*waiting("db", of_waiting, priority=priority))
    rig.add(made("urgent", of_urgent, priority=9))
    rig.finish_terminating()
    assert (evicted(rig), rig.node_of("urgent")) == (["old"], "a")


def test_no_more_give_way_than_their_queue_borrows():
    rig = rig_with(OWNER, queue("guest"), queue("some", guaranteed={"cpu": 1}))
    rig.add(made("old", "guest", nodeName="a"))
    rig.add(*waiting("one", "some", "1"), *waiting("two", "some", "1"))
    rig.add(made("urgent", "owner"))
    rig.finish_terminating()
    assert (evicted(rig), rig.node_of("urgent")) == (["old"], "a")


@pytest.mark.parametrize(("shielded", "free"), ["bc", "cb"])
def test_another_node_is_tried_if_not_all_on_the_first_may_go(shielded, free):
    queues = OWNER, queue("guest"), queue("some", guaranteed={"cpu": 1})
    rig = rig_with(*queues, made("old", "guest", nodeName="a"), nodes="abc")
    for n in "12":
        rig.add(
            *waiting(f"s{n}", "some", "1", on=shielded), *waiting(f"g{n}", "guest", "1", on=free)
        )
    rig.add(made("urgent", "owner"))
    assert (evicted(rig), rig.node_of("urgent")) == ([], free)


def test_waiting_pods_on_other_nodes_make_room_under_a_max():
    rig = rig_with(queue("team", max={"cpu": 4}), made("old", "team", nodeName="a"), nodes="abcd")
    rig.add(*waiting("one", "team", "1", on="b"), *waiting("two", "team", "1", on="c"))
    rig.add(made("urgent", "team", priority=9, on="d"))
    assert (evicted(rig), rig.node_of("urgent")) == ([], "d")


def test_leaving_waiting_pods_out_gives_no_right_to_reclaim():
    rig = rig_with(OWNER, queue("guest"), made("borrower", "guest", nodeName="a", priority=50))
    rig.add(
        made("old", None, "1", nodeName="b"), made("high", None, "1", nodeName="b", priority=50)
    )
    rig.add(node("c", "2"), made("lower", None, nodeName="c"))
    rig.add(node("d", "1"), *waiting("db", "owner", "1"))
    rig.add(made("urgent", "owner", priority=9))
    assert evicted(rig) == ["lower"]


@pytest.mark.parametrize("lands", [True, False])
def test_a_reclaim_waits_for_a_borrowers_bind_of_any_priority(lands):
    rig = rig_with(OWNER, queue("guest"), made("old", "guest", nodeName="a", priority=-5))
    rig.stalls = lambda write: isinstance(write, Bind) and write.pod.name == "late"
    rig.add(made("late", "guest", priority=9))
    rig.add(made("urgent", "owner"))
    assert evicted(rig) == []
    [bind] = rig.unanswered
    rig.answer(bind, None if lands else Refused(bind, 403, "denied"))
    rig.settle()
    assert (evicted(rig), rig.node_of("urgent")) == ((["old"], None) if lands else ([], "b"))


@pytest.mark.parametrize("queues", [[], [OWNER]])
def test_it_waits_if_it_needs_the_room_of_a_bind_and_of_a_waiting_pod(queues):
    rig = rig_with(*queues, made("old", None, nodeName="a"))
    rig.stalls = lambda write: isinstance(write, Bind) and write.pod.name == "late"
    rig.add(made("late", None, "1", priority=1), *waiting("db", None, "1"))
    rig.add(made("urgent", None, priority=9))
    assert evicted(rig) == []
    [bind] = rig.unanswered
    rig.answer(bind, Refused(bind, 403, "denied"))
    rig.settle()
    assert (evicted(rig), rig.node_of("urgent")) == ([], "b")


def test_waiting_pods_that_may_not_all_go_do_not_cut_that_wait_short():
    queues = OWNER, queue("guest"), queue("some", guaranteed={"cpu": 1})
    rig = rig_with(*queues, made("old", "guest", nodeName="a"), nodes="abc")
    rig.stalls = lambda write: isinstance(write, Bind) and write.pod.name == "late"
    rig.add(made("late", "guest", "1", on="c", priority=5), *waiting("db", "guest", "1", on="c"))
    rig.add(*waiting("one", "some", "1", on="b"), *waiting("two", "some", "1", on="b"))
    rig.add(made("urgent", "owner"))
    assert evicted(rig) == []


def test_a_reclaim_displaces_no_borrower_that_would_preempt_in_turn():
    web = (made(f"web-{n}", "guest", "1", nodeName="b") for n in "12")
    rig = rig_with(OWNER, queue("guest"), made("old", "guest", nodeName="a"), nodes="a")
    rig.add(node("b", "4"), *web, *waiting("db", "guest", priority=100))
    rig.add(made("urgent", "owner"))
    rig.finish_terminating()
    rig.wait(60)
    assert (evicted(rig), rig.node_of("urgent")) == (["old"], "a")


def test_nobody_is_displaced_if_that_spares_no_running_pod():
    sizes = {"a-small": "1", "big": "3"}
    running = (made(name, "some", cpu, nodeName="a", priority=5) for name, cpu in sizes.items())
    rig = rig_with(queue("some", guaranteed={"cpu": 1}), node("a", "6"), *running, nodes="")
    rig.add(*waiting("db", None, "1", priority=1))
    rig.add(made("urgent", None, "3", priority=9))
    assert evicted(rig) == ["big"]
    assert "default/db" in rig.engine.cluster.pods.by_key


@pytest.mark.parametrize("queues", [[], [OWNER]])
def test_a_gang_that_is_half_evicted_is_finished_all_the_same(queues):
    members = (member(f"g{n}", "g", 3, "1", nodeName=on) for n, on in enumerate("aab"))
    high = made("high", None, "1", nodeName="c", priority=50)
    rig = rig_with(*queues, node("b", "1"), *members, high, nodes="ac")
    rig.add(*waiting("db", None, "1"))
    rig.stalls = lambda write: isinstance(write, Evict) and write.pod.name != "g0"
    rig.add(made("urgent", None, priority=9))
    [last] = (write for write in rig.unanswered if write.pod.name == "g2")
    rig.answer(last, Refused(last, 500, "try again"))
    rig.stalls = lambda write: False
    rig.settle()
    rig.delete(high)
    for _ in range(4):
        rig.wait(30)
        rig.finish_terminating()
    assert not {"g0", "g1", "g2"} & set(bound(rig))


def test_a_waiting_borrower_that_is_system_critical_leaves_the_reclaimed_room():
    rig = rig_with(OWNER, queue("guest"), nodes="a")
    rig.add(*waiting("db", "guest", priority=SYSTEM_CRITICAL))
    rig.add(made("urgent", "owner"))
    assert (evicted(rig), rig.node_of("urgent")) == ([], "a")
