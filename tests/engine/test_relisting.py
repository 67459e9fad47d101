from scheduler.engine.actions import Bind, Evict, Report
from scheduler.engine.events import Listed, Listing, Unreadable
from scheduler.model.kinds import NODE, POD
from tests.builders import node, pod
from tests.support.objects import running
from tests.support.rig import Rig


def relist(rig, kind):
    rig.watches.relist(kind)
    rig.settle()


def test_a_missed_deletion_of_a_pod_frees_its_room():
    rig = Rig(node("a"), running("big", "a", "4"), pod("deleted"), pod("web"))
    rig.server.delete(pod("big"))
    rig.server.delete(pod("deleted"))
    relist(rig, "Pod")
    assert rig.names(Bind) == ["web"]


def test_a_missed_deletion_of_a_node_takes_it_out():
    rig = Rig(node("a"), node("b"))
    rig.server.delete(node("a"))
    relist(rig, "Node")
    assert rig.preview(pod("web")).feasible == ["b"]


def test_a_pod_that_was_replaced_by_a_namesake_is_scheduled_anew():
    rig = Rig(node("a"), running("db-0", "a", "4"))
    rig.server.delete(pod("db-0"))
    rig.server.create(pod("db-0", "4"))
    relist(rig, "Pod")
    assert rig.node_of("db-0") == "a"


def test_a_relist_keeps_the_room_of_a_bind_under_way():
    rig = Rig(node("a"))
    rig.stalls = lambda write: isinstance(write, Bind)
    rig.add(pod("first", "4"), pod("second", "4"))
    relist(rig, "Pod")
    assert rig.names(Bind) == ["first"]


def test_a_relist_that_shows_nothing_new_costs_no_attempt_and_no_write():
    rig = Rig(node("a"), running("big", "a", "4"), pod("web"))
    for kind in rig.watches.backlogs:
        relist(rig, kind)
    assert (rig.attempts, len(rig.sent(Report)), rig.sent(Evict)) == (1, 1, [])


def test_nothing_is_decided_on_half_a_list():
    rig = Rig(node("a"))
    rig.handle(Listing(POD))
    rig.add(pod("web"))
    assert rig.attempts == 0
    rig.handle(Listed(POD))
    rig.settle()
    assert rig.node_of("web") == "a"


def test_an_unreadable_pod_keeps_its_room_and_an_unreadable_node_offers_none():
    rig = Rig(node("a"), node("b"), running("big", "a", "4"))
    for event in (Listing(POD), Unreadable(POD, "default/big"), Listed(POD), Unreadable(NODE, "b")):
        rig.handle(event)
    rig.add(pod("web"))
    assert rig.message_of("web").startswith("0/1 nodes are available: 1 Insufficient cpu.")
