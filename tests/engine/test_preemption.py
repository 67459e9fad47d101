import pytest

from scheduler.engine.actions import Announce, Bind, Evict, Report
from scheduler.engine.events import Refused, Unsure
from tests.builders import node, pod
from tests.support.objects import budget, running
from tests.support.rig import Rig

URGENT = pod("urgent", "4", priority=100)


@pytest.fixture
def rig():
    return Rig(node("a"), running("low-0", "a", "2"), running("low-1", "a", "2", started=1))


def stall(rig, write_type):
    rig.stalls = lambda write: isinstance(write, write_type)


def resume(rig):
    rig.stalls = lambda write: False
    rig.settle()


def test_victims_go_only_once_the_nomination_is_stored(rig):
    stall(rig, Report)
    rig.add(URGENT)
    assert rig.names(Evict) == []
    resume(rig)
    assert (rig.nomination_of("urgent"), rig.names(Evict)) == ("a", ["low-0", "low-1"])
    told = [(e.pod.name, e.related.name) for e in rig.sent(Announce) if e.reason == "Preempted"]
    assert told == [("low-0", "urgent"), ("low-1", "urgent")]


def test_nothing_is_evicted_while_nominations_are_refused(rig):
    rig.answer_to = lambda write: Refused(write, 403, "denied")
    rig.add(URGENT)
    rig.wait(60)
    assert rig.names(Evict) == []
    rig.answer_to = rig.server.perform
    rig.wait(10)
    assert rig.names(Evict) == ["low-0", "low-1"]


def test_the_preemptor_binds_when_its_last_victim_has_gone(rig):
    rig.add(URGENT)
    rig.delete(pod("low-0"))
    assert rig.names(Bind) == []
    rig.delete(pod("low-1"))
    assert (rig.node_of("urgent"), len(rig.sent(Evict))) == ("a", 2)


def test_the_queue_does_not_wait_for_victims(rig):
    stall(rig, Evict)
    rig.add(node("small", cpu="1"), URGENT, pod("web"))
    assert (len(rig.unanswered), rig.node_of("web")) == (2, "small")


@pytest.mark.parametrize("restarts", [False, True])
def test_a_nomination_holds_room_against_equal_and_lower_pods(rig, restarts):
    rig.add(URGENT)
    rig.delete(pod("low-0"))
    if restarts:
        rig.restart()
    rig.add(pod("lower"), pod("equal", priority=100))
    assert rig.names(Bind) == []
    rig.finish_terminating()
    assert (rig.names(Bind), len(rig.sent(Evict))) == (["urgent"], 2)


def test_a_higher_pod_may_take_nominated_room_and_the_nomination_is_cleared(rig):
    rig.add(URGENT)
    rig.delete(pod("low-0"))
    rig.add(pod("higher", "2", priority=200))
    rig.finish_terminating()
    assert (rig.node_of("higher"), rig.nomination_of("urgent")) == ("a", None)


def test_a_higher_preemptor_displaces_a_nomination_and_reuses_its_victims(rig):
    rig.add(URGENT)
    rig.add(pod("higher", "4", priority=200))
    assert (rig.nomination_of("higher"), rig.nomination_of("urgent")) == ("a", None)
    rig.finish_terminating()
    assert (rig.names(Bind), len(rig.sent(Evict))) == (["higher"], 2)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rig: rig.delete(node("a")),
        lambda rig: rig.patch(node("a"), spec={"unschedulable": True}),
        lambda rig: rig.patch(node("a"), status={"allocatable": {"cpu": "3"}}),
    ],
    ids=["deleted", "cordoned", "shrunk"],
)
class TestANodeThatCanNoLongerTakeThePod:
    def test_loses_its_nomination(self, rig, spoil):
        rig.add(URGENT)
        spoil(rig)
        assert rig.nomination_of("urgent") is None

    def test_keeps_victims_that_were_not_yet_touched(self, rig, spoil):
        stall(rig, Report)
        rig.add(URGENT)
        spoil(rig)
        resume(rig)
        assert (rig.names(Evict), rig.nomination_of("urgent")) == ([], None)


def test_held_room_is_freed_when_the_preemptor_is_deleted(rig):
    rig.add(URGENT, pod("web"))
    rig.delete(pod("low-0"))
    rig.delete(URGENT)
    assert rig.node_of("web") == "a"


def test_victims_are_spared_if_room_appears_just_before_the_nomination_is_stored(rig):
    stall(rig, Report)
    rig.add(URGENT)
    rig.server.create(node("empty"))
    rig.catch_up()
    rig.answer(rig.unanswered[0])
    resume(rig)
    assert (rig.node_of("urgent"), rig.names(Evict)) == ("empty", [])


def test_victims_are_spared_if_a_higher_pod_makes_their_going_useless():
    rig = Rig(node("a"), running("low", "a", "2"))
    stall(rig, Report)
    rig.add(URGENT)
    rig.add(pod("higher", "2", priority=200))
    resume(rig)
    assert rig.node_of("higher") == "a"
    assert (rig.names(Evict), rig.nomination_of("urgent")) == ([], None)


def test_a_victim_that_ends_up_on_another_node_is_spared():
    rig = Rig(node("a"), running("resident", "a", "2"))
    stall(rig, Bind)
    rig.add(pod("low", "2"))
    rig.add(URGENT)
    assert rig.nomination_of("urgent") == "a"
    rig.patch(pod("low"), spec={"nodeName": "elsewhere"})
    resume(rig)
    rig.finish_terminating()
    assert (rig.node_of("urgent"), rig.names(Evict)) == ("a", ["resident"])


def test_a_victim_whose_own_bind_is_under_way_is_evicted_once_it_has_landed():
    rig = Rig(node("a"))
    stall(rig, Bind)
    rig.add(pod("low", "4"))
    rig.add(URGENT)
    assert rig.names(Evict) == []
    resume(rig)
    assert rig.names(Evict) == ["low"]


def test_a_nomination_that_is_erased_as_it_is_stored_is_written_again(rig):
    stall(rig, Report)
    rig.add(URGENT)
    [report] = rig.unanswered
    answer = rig.server.perform(report)
    rig.patch(URGENT, status={"nominatedNodeName": None})
    rig.answer(report, answer)
    resume(rig)
    assert (rig.nomination_of("urgent"), len(rig.sent(Evict))) == ("a", 2)


@pytest.mark.parametrize("failure", [lambda w: Refused(w, 403, "no"), lambda w: Unsure(w, "no")])
def test_a_failed_eviction_is_shown_and_tried_again(rig, failure):
    stall(rig, Evict)
    rig.add(pod("urgent", "2", priority=100))
    rig.answer(rig.unanswered[0], failure(rig.unanswered[0]))
    resume(rig)
    assert rig.message_of("urgent") == "preempting pod default/low-1: no"
    rig.wait(1)
    rig.finish_terminating()
    assert rig.node_of("urgent") == "a"


def test_a_nominee_stops_waiting_for_an_eviction_that_failed_for_a_pod_now_gone(rig):
    stall(rig, Evict)
    rig.add(pod("gone", "2", priority=100))
    [evict] = rig.unanswered
    rig.delete(pod("gone"))
    rig.add(pod("heir", "2", priority=100) | {"status": {"nominatedNodeName": "a"}})
    rig.answer(evict, Refused(evict, 403, "no"))
    resume(rig)
    rig.finish_terminating()
    assert rig.node_of("heir") == "a"


def test_a_pod_that_never_preempts_waits_for_room(rig):
    rig.add(pod("polite", priority=100, preemptionPolicy="Never"))
    assert rig.message_of("polite").endswith("not eligible due to preemptionPolicy=Never.")
    rig.delete(pod("low-0"))
    assert (rig.node_of("polite"), rig.names(Evict)) == ("a", [])


def test_pods_of_equal_priority_are_never_victims(rig):
    rig.add(pod("peer"))
    assert "No preemption victims found" in rig.message_of("peer")
    assert rig.names(Evict) == []


@pytest.mark.parametrize(("allowed", "victim"), [(0, "dearer"), (1, "guarded")])
def test_an_exhausted_budget_outweighs_the_priority_of_victims(allowed, victim):
    guarded = running("guarded", "a", "4", labels={"app": "db"})
    rig = Rig(node("a"), node("b"), guarded, running("dearer", "b", "4", priority=50))
    rig.add(budget({"app": "db"}, allowed), URGENT)
    assert rig.names(Evict) == [victim]


def test_a_budget_is_broken_if_nothing_else_makes_room():
    guarded = running("guarded", "a", "4", labels={"app": "db"})
    assert Rig(node("a"), guarded, budget({"app": "db"}, 0), URGENT).names(Evict) == ["guarded"]


def test_many_preemptors_take_one_victim_each_without_waiting_for_each_other():
    rig = Rig(*(node(name) for name in "abc"))
    rig.add(*(running(f"{name}-{i}", name, started=i) for name in "abc" for i in range(4)))
    rig.add(*(pod(f"urgent-{i}", priority=100) for i in range(7)))
    assert len(set(rig.names(Evict))) == 7
    rig.finish_terminating()
    assert len(rig.sent(Bind)) == len(rig.sent(Evict)) == 7


@pytest.mark.parametrize("lands", [True, False])
def test_nothing_is_evicted_while_a_lower_pods_bind_may_yet_free_the_room(lands):
    rig = Rig(node("a"), running("lowest", "a", "4", priority=-5), node("b"))
    rig.stalls = lambda write: write.pod.name == "low"
    rig.add(pod("low", "4"))
    [bind] = rig.unanswered
    rig.answer(bind, Unsure(bind, "timed out"))
    rig.add(pod("urgent", "4", priority=9))
    rig.wait(29)
    assert rig.names(Evict) == []
    assert "waiting for binds whose outcome is unknown" in rig.message_of("urgent")
    if lands:
        rig.server.perform(bind)
    rig.stalls = lambda write: False
    rig.settle()
    assert (rig.names(Evict), rig.node_of("urgent")) == ((["lowest"], None) if lands else ([], "b"))


def test_that_wait_has_an_end_and_loses_no_room_to_a_lower_pod():
    rig = Rig(node("a"), running("lowest", "a", "4", priority=-5), node("b"))
    rig.stalls = lambda write: write.pod.name == "low"
    rig.add(pod("low", "4"), pod("next", "4", preemptionPolicy="Never"))
    rig.add(pod("first", "4", priority=9), pod("second", "4", priority=8))
    rig.add(node("c"))
    assert (rig.node_of("first"), rig.names(Evict)) == ("c", [])
    rig.wait(31)
    assert rig.names(Evict) == ["lowest"]


def test_an_inherited_nomination_evicts_nothing_for_a_pod_that_has_gone(rig):
    stall(rig, Evict)
    rig.add(URGENT)
    rig.restart()
    rig.catch_up()
    rig.server.delete(URGENT)
    rig.actions.clear()
    rig.step()
    resume(rig)
    assert rig.names(Evict) == []
