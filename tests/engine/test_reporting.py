from scheduler.engine.actions import Announce, Report
from scheduler.engine.events import Refused, Unsure
from tests.builders import node, pod
from tests.support.rig import Rig


def events(rig):
    return [(each.reason, each.note) for each in rig.sent(Announce)]


def test_a_pod_is_told_why_it_waits_and_then_where_it_went():
    rig = Rig(node("small"), node("cordoned", unschedulable=True), pod("web", "8"))
    message = rig.message_of("web")
    assert rig.reason_of("web") == "Unschedulable"
    assert message.startswith(
        "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable. preemption: "
    )
    rig.add(node("big", cpu="8"))
    assert events(rig) == [
        ("FailedScheduling", message),
        ("Scheduled", "Successfully assigned default/web to big"),
    ]


def test_an_unchanged_message_is_not_written_again():
    rig = Rig(node("a"), pod("web", "8"))
    rig.wait(1000)
    assert (rig.attempts, len(rig.sent(Report)), len(events(rig))) == (4, 1, 1)
    rig.restart()
    rig.settle()
    assert (rig.attempts, len(rig.sent(Report))) == (5, 1)


def test_the_sweep_brings_a_message_up_to_date():
    rig = Rig(node("a"), pod("web", "8"))
    rig.add(node("b"))
    rig.wait(300)
    assert rig.message_of("web").startswith("0/2 nodes")


def test_the_event_is_repeated_before_it_expires():
    rig = Rig(node("a"), pod("web", "8"))
    rig.wait(3500)
    assert [reason for reason, _ in events(rig)] == ["FailedScheduling"] * 2


def test_a_refused_report_still_gives_an_event_and_is_tried_again():
    rig = Rig(node("a"))
    rig.answer_to = lambda write: Refused(write, 403, "denied")
    rig.add(pod("web", "8"))
    assert [reason for reason, _ in events(rig)] == ["FailedScheduling"]
    rig.answer_to = rig.server.perform
    rig.wait(10)
    assert rig.reason_of("web") == "Unschedulable"


def test_an_outdated_report_that_lands_late_is_put_right():
    rig = Rig(node("a"), pod("web", "8"))
    true_message = rig.message_of("web")
    rig.stalls = lambda write: True
    rig.add(node("b"))
    rig.wait(300)
    [late] = rig.unanswered
    rig.delete(node("b"))
    rig.wait(300)
    rig.stalls = lambda write: False
    rig.answer(late, Unsure(late, "timed out"))
    rig.wait(20)
    rig.server.perform(late)
    rig.settle()
    assert rig.message_of("web") == true_message != late.message


def test_a_nominated_node_reports_its_own_reason_even_if_the_pod_names_other_nodes():
    only_b = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]}
    rule = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [only_b]}}
    web = pod("web", affinity={"nodeAffinity": rule}) | {"status": {"nominatedNodeName": "a"}}
    rig = Rig(node("a", unschedulable=True), node("c", unschedulable=True), web)
    assert rig.message_of("web").startswith(
        "0/2 nodes are available: 1 node(s) didn't satisfy plugin(s) [NodeAffinity], "
        "1 node(s) were unschedulable."
    )
