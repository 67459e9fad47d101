"""Queues, for pods that wait their turn with an extender."""

from scheduler.framework.extenders import Question
from tests.builders import node, pod
from tests.queue_builders import GPU, queue, queued
from tests.support.queues import bind_order, evicted, running_by_prefix, screened_rig

ONE_GPU = {"extra": {GPU: "1"}}


def test_a_backlog_in_line_holds_up_no_other_queue():
    rig = screened_rig()
    rig.stalls = lambda write: isinstance(write, Question)
    rig.add(node("n", "8"), queue("a"), queue("b", weight=3), *queued("a", 20, priority=9))
    rig.add(*queued("b", 20))
    rig.stalls = lambda write: False
    rig.settle()
    assert running_by_prefix(rig) == {"a": 2, "b": 6}


def test_room_that_comes_at_once_goes_by_weight():
    rig = screened_rig()
    rig.add(node("small", "0"), queue("a"), queue("b", weight=3), *queued("a", 9), *queued("b", 9))
    rig.add(node("n", "8"))
    assert running_by_prefix(rig) == {"a": 2, "b": 6}


def test_a_pod_in_line_is_not_in_its_own_way():
    rig = screened_rig(GPU)
    rig.add(node("n", "2", extra={GPU: "1"}), queue("a", max={"cpu": 2}), *queued("a", 1))
    rig.add(*queued("a", 1, prefix="high", priority=9, **ONE_GPU))
    assert (bind_order(rig), evicted(rig)) == (["a-0", "high-0"], [])


def test_room_that_was_kept_in_line_is_not_charged_to_a_new_queue():
    rig = screened_rig(GPU)
    rig.stalls = lambda write: isinstance(write, Question)
    rig.add(node("n", "2", extra={GPU: "1"}), pod("high", priority=9, **ONE_GPU))
    rig.add(queue("default", max={"cpu": 1}))
    rig.stalls = lambda write: False
    rig.settle()
    assert bind_order(rig) == ["high"]
