import pytest

from scheduler.engine.actions import Announce
from scheduler.engine.events import Fault
from scheduler.model.kinds import QUEUE
from tests.builders import node, pod
from tests.gang_builders import gang
from tests.queue_builders import LABEL, into, queue, queued
from tests.support.gangs import bound
from tests.support.objects import namespace
from tests.support.queues import evicted
from tests.support.rig import Rig

DEEP = [queue(f"d{n}", parent=f"d{n - 1}" if n else "") for n in range(16)]


@pytest.mark.parametrize(
    ("queues", "cause"),
    [
        ([], "queue a does not exist"),
        ([queue("a", namespaces=["other"])], "default is not among its namespaces"),
        ([queue("a", namespaces=[])], "default is not among its namespaces"),
        ([queue("a", parent="p"), queue("p", namespaces=["other"])], "namespaces of p, above it"),
        ([queue("a", parent="a")], "its parents form a cycle: a > a"),
        ([queue("a", parent="p"), queue("p", parent="a")], "form a cycle: a > p > a"),
        ([queue("a", parent="p"), queue("p", parent="p")], "its parent p cannot be used"),
        ([queue("a", parent="p")], "its parent p does not exist"),
        ([*DEEP, queue("a", parent="d15")], "deeper than the limit of 16"),
        ([queue("a", weight=0)], "its weight is 0"),
        ([queue("a", weight="heavy")], "its spec cannot be read"),
        ([queue("a", order="LIFO")], "must be FIFO or FAIR"),
        ([queue("a", max={"cpu": "lots"})], "its max for cpu: 'lots' is not a quantity"),
        ([queue("a", max={"cpu": "-1"})], "its max for cpu is negative"),
        ([queue("a", max={"gpu": 1})], "names 'gpu', which pods cannot request"),
        ([queue("a", max={"requests.cpu": 1})], "which pods cannot request"),
        ([queue("a", maximum={"cpu": 1})], "it sets spec.maximum"),
    ],
)
def test_a_pod_of_an_unusable_queue_names_the_cause_and_holds_up_nobody(queues, cause):
    rig = Rig(node("n"), queue("good"), *queues, *queued("a", 1), *queued("good", 1))
    assert list(bound(rig)) == ["good-0"]
    assert rig.reason_of("a-0") == "WaitingForQueue"
    assert cause in rig.message_of("a-0")


def test_a_pod_starts_once_its_queue_is_there():
    rig = Rig(node("n"), queue("other"), namespace("default", **{LABEL: "a"}), pod("p"))
    assert "by its namespace's label" in rig.message_of("p")
    rig.add(queue("a"))
    rig.wait(1)
    assert rig.node_of("p")


@pytest.mark.parametrize(
    "queues",
    [
        [queue("a", guaranteed={"cpu": 3})],
        [queue("a", guaranteed={"cpu": 2}), queue("c", guaranteed={"cpu": 1})],
        [queue("a", guaranteed={"cpu": 2}, max={"cpu": 1})],
        [queue("a", guaranteed={"cpu": 2}, parent="p"), queue("p", guaranteed={"cpu": 0})],
        [queue("a", guaranteed={"cpu": 1}, parent="p"), queue("p", guaranteed={"cpu": 9})],
    ],
)
def test_a_guarantee_that_cannot_be_kept_evicts_nobody_and_holds_nobody(queues):
    rig = Rig(node("n", "2"), queue("b"), *queues, *queued("b", 2, nodeName="n"), *queued("a", 1))
    assert evicted(rig) == []
    rig.delete(rig.pod("b-0"))
    assert rig.node_of("a-0")


def test_one_absurd_guarantee_does_not_cost_the_others_theirs():
    queues = queue("a", guaranteed={"cpu": 1}), queue("b"), queue("typo", guaranteed={"cpu": 999})
    rig = Rig(node("n", "1"), *queues, *queued("b", 1, nodeName="n"), *queued("a", 1))
    assert evicted(rig) == ["b-0"]


def test_the_pods_of_a_deleted_queue_stay_and_are_told():
    doomed = queue("b", guaranteed={"cpu": 1})
    queues = queue("a", guaranteed={"cpu": 1}), doomed
    rig = Rig(node("n", "1"), node("off", "1", unschedulable=True), *queues, *queued("b", 2))
    rig.delete(doomed)
    rig.add(*queued("a", 1, priority=9), pod("high", priority=9))
    rig.wait(2)
    assert evicted(rig) == []
    assert rig.message_of("b-1") == "queue b does not exist"
    told = [
        e.pod.name for e in rig.actions if isinstance(e, Announce) and e.reason == "QueueDeleted"
    ]
    assert told == ["b-0"]


def test_a_running_pod_that_names_a_forbidden_queue_is_charged_to_its_own():
    queues = queue("own", max={"cpu": 1}), queue("rich", namespaces=["other"], max={"cpu": 1})
    rig = Rig(node("n"), namespace("default", **{LABEL: "own"}), *queues)
    rig.add(*queued("rich", 1, nodeName="n", prefix="forged"), pod("next"))
    rig.add(*queued("rich", 1, namespace="other"))
    assert sorted(bound(rig)) == ["forged-0", "rich-0"]


def test_while_the_queues_cannot_be_read_only_pods_that_name_one_wait():
    rig = Rig(node("n"))
    rig.handle(Fault(QUEUE, "forbidden"))
    rig.add(pod("plain"), *queued("a", 1))
    assert list(bound(rig)) == ["plain"]
    rig.handle(Fault(QUEUE, ""))
    rig.wait(1)
    assert rig.node_of("a-0")


def test_a_gang_whose_replacement_a_mistake_holds_is_not_released():
    *members, replacement = (into("a", each) for each in gang("g", 2, count=3))
    rig = Rig(node("n"), queue("a"), queue("b"), *members)
    rig.delete(queue("a"), members[0])
    rig.add(replacement)
    rig.wait(3600)
    assert evicted(rig) == []
    rig.add(queue("a"))
    rig.wait(2)
    assert rig.node_of("g-2")
