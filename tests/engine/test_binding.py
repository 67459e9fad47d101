import pytest

from scheduler.engine.actions import Announce, Bind, Fence, Report
from scheduler.engine.events import Refused, Unsure
from tests.builders import node, pod
from tests.support.rig import Rig


@pytest.fixture
def rig():
    """One slot. The bind of `first` is under way, and `second` waits."""
    rig = Rig(node("a", cpu="1"))
    rig.stalls = lambda write: write.pod.name == "first" and not isinstance(write, Report)
    rig.add(pod("first"), pod("second"))
    return rig


def scheduled(rig):
    return [each.pod.name for each in rig.sent(Announce) if each.reason == "Scheduled"]


def test_a_pod_takes_its_room_before_its_bind_is_answered(rig):
    assert rig.names(Bind) == ["first"]
    assert "Insufficient cpu" in rig.message_of("second")
    assert not rig.engine.binds_are_settled


def test_a_refused_bind_gives_its_room_back_and_shows_the_refusal(rig):
    [bind] = rig.unanswered
    rig.answer(bind, Refused(bind, 403, "the webhook says no"))
    rig.settle()
    assert rig.node_of("second") == "a"
    assert rig.reason_of("first") == "SchedulerError"
    assert "the webhook says no" in rig.message_of("first")


def test_a_bind_of_unknown_outcome_keeps_its_room_until_it_is_fenced(rig):
    [bind] = rig.unanswered
    rig.answer(bind, Unsure(bind, "timed out"))
    for _ in range(3):
        rig.wait(600)
        [fence] = rig.unanswered
        assert isinstance(fence, Fence)
        rig.answer(fence, Unsure(fence, "timed out"))
    rig.wait(600)
    assert rig.names(Bind) == ["first"]
    rig.answer(rig.unanswered[0])
    rig.settle()
    assert rig.node_of("second") == "a"
    assert isinstance(rig.server.perform(bind), Refused)


def test_a_bind_that_lands_just_before_its_fence_counts_as_done(rig):
    [bind] = rig.unanswered
    rig.answer(bind, Unsure(bind, "timed out"))
    rig.settle()
    rig.server.perform(bind)
    rig.stalls = lambda write: False
    rig.wait(60)
    assert rig.names(Bind) == scheduled(rig) == ["first"]
    assert rig.engine.binds_are_settled


def test_a_pod_that_changes_under_its_bind_is_bound_again_at_once(rig):
    rig.stalls = lambda write: False
    rig.patch(pod("first"), metadata={"annotations": {"touched": "yes"}})
    assert rig.node_of("first") == "a"
    assert scheduled(rig) == ["first"]


def test_deleting_a_pod_under_its_bind_frees_the_room(rig):
    rig.delete(pod("first"))
    assert rig.node_of("second") == "a"


def test_a_bind_waits_for_the_version_that_a_report_gives():
    rig = Rig()
    rig.stalls = lambda write: True
    rig.add(pod("web"))
    rig.add(node("a"))
    assert rig.names(Bind) == []
    rig.stalls = lambda write: False
    rig.settle()
    assert (rig.names(Bind), rig.node_of("web")) == (["web"], "a")
