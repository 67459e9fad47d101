import pytest

from scheduler.engine.actions import Bind, Report
from scheduler.engine.events import Refused
from tests.builders import configuration, node, pod
from tests.support.objects import running
from tests.support.rig import Rig


def test_higher_priority_goes_first_and_then_earlier_arrival():
    rig = Rig(node("a"))
    rig.add(pod("z"), pod("high", priority=9), pod("y"), pod("low", priority=-1))
    assert rig.names(Bind) == ["high", "z", "y", "low"]


def test_a_terminating_pod_is_skipped():
    rig = Rig(node("a"))
    rig.server.terminate(rig.server.create(pod("leaving")))
    rig.add(pod("staying"))
    assert {action.pod.name for action in rig.actions} == {"staying"}


def test_a_parked_pod_that_starts_terminating_is_not_woken():
    rig = Rig(pod("leaving"))
    rig.server.terminate(rig.pod("leaving"))
    rig.add(node("a"))
    assert rig.names(Bind) == []


def test_a_woken_pod_yields_only_to_ready_pods_of_its_priority():
    rig = Rig(pod("woken", priority=5))
    rig.add(node("a"), pod("lower", priority=4), pod("equal", priority=5), pod("up", priority=6))
    assert rig.names(Bind) == ["up", "equal", "woken", "lower"]
    assert rig.now == 0


def test_a_woken_pod_has_its_old_place_once_its_backoff_is_over():
    rig = Rig(pod("woken"))
    rig.wait(1)
    rig.add(pod("newer"), node("a"))
    assert rig.names(Bind) == ["woken", "newer"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [0, 1, 3, 7, 15, 25, 35]),
        ({"podInitialBackoffSeconds": 5, "podMaxBackoffSeconds": 15}, [0, 5, 15, 30]),
    ],
)
def test_the_backoff_after_an_error_doubles_up_to_its_limit(fields, expected):
    rig, tried_at = Rig(config=configuration(**fields)), []

    def refuse_binds(write):
        if not isinstance(write, Bind):
            return rig.server.perform(write)
        tried_at.append(rig.now)
        return Refused(write, 403, "denied")

    rig.answer_to = refuse_binds
    rig.add(node("a"), pod("web"))
    rig.add(node("b"))
    rig.wait(40)
    assert tried_at == expected


def test_a_gated_pod_is_left_alone_until_its_last_gate_goes():
    rig = Rig(node("a"), pod("web", schedulingGates=[{"name": "one"}, {"name": "two"}]))
    rig.patch(pod("web"), spec={"schedulingGates": [{"name": "two"}]})
    assert rig.actions == []
    rig.patch(pod("web"), spec={"schedulingGates": None})
    assert rig.node_of("web") == "a"


def test_each_profile_scores_its_own_way_in_one_shared_cluster():
    args = {"scoringStrategy": {"type": "MostAllocated"}}
    packer = {
        "schedulerName": "packer",
        "plugins": {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}},
        "pluginConfig": [{"name": "NodeResourcesFit", "args": args}],
    }
    rig = Rig(config=configuration(profiles=[{"schedulerName": "berth"}, packer]))
    rig.add(node("a"), node("b"), pod("first"))
    rig.add(pod("packed", schedulerName="packer"), pod("spread"))
    assert rig.node_of("first") == rig.node_of("packed") != rig.node_of("spread")


def test_pods_of_other_schedulers_take_room_but_are_never_written_to():
    theirs = {"schedulerName": "default-scheduler"}
    rig = Rig(node("a"), running("big", "a", "4", **theirs), pod("waiting", **theirs), pod("web"))
    assert (rig.names(Bind), rig.names(Report)) == ([], ["web"])


def test_deciding_stops_at_the_window_so_a_late_urgent_pod_is_next():
    rig = Rig(node("a", cpu="100"), window=3)
    rig.stalls = lambda write: True
    rig.add(*(pod(f"web-{i}") for i in range(20)))
    rig.add(pod("urgent", priority=9))
    assert rig.engine.is_saturated
    rig.answer(rig.unanswered[0])
    rig.settle()
    assert rig.names(Bind) == ["web-0", "web-1", "web-2", "urgent"]


def test_stalled_reports_do_not_hold_up_binds():
    rig = Rig(node("a"), window=4)
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(*(pod(f"huge-{i}", "99") for i in range(50)), pod("web"))
    assert rig.node_of("web") == "a"
    assert len(rig.unanswered) == 2
