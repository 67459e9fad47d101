"""Cases in which a plainer rule would evict too much, or too little."""

import pytest

from tests.builders import node, pod
from tests.gang_builders import gang
from tests.queue_builders import GPU, LABEL, into, queue, queued
from tests.support.gangs import bound
from tests.support.objects import pinned_to
from tests.support.queues import evicted, reasons, running_by_prefix
from tests.support.rig import Rig


def owned_by(kind, made):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "x", "uid": kind, "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


def asking(rig):
    return sorted(name for name, reason in reasons(rig).items() if reason == "Unschedulable")


@pytest.mark.parametrize(("first", "second"), [("cpu", "memory"), ("memory", "cpu"), (GPU, "cpu")])
def test_a_pod_within_its_own_guarantee_is_no_borrower_of_another_resource(first, second):
    room = {"cpu": "4", "memory": "4Gi", GPU: "1"}
    asks = {"memory": "4Gi"} | ({GPU: "1"} if first == GPU else {})
    queues = (
        queue("a", guaranteed={first: room[first]}),
        queue("b", guaranteed={second: room[second]}),
    )
    rig = Rig(node("n", "4", "4Gi", extra={GPU: "1"}), *queues, *queued("a", 1, "4", extra=asks))
    rig.add(*queued("b", 1, "4", extra=asks))
    assert evicted(rig) == []


def test_a_guarantee_of_cpu_takes_no_gpus_and_shields_none():
    queues = queue("cpu", guaranteed={"cpu": 4}), queue("ml", guaranteed={GPU: 2}), queue("b")
    one = {"extra": {GPU: "1"}}
    rig = Rig(node("n", "16", extra={GPU: "2"}), *queues, *queued("cpu", 1, **one))
    rig.add(*queued("b", 1, **one))
    rig.add(*queued("cpu", 1, prefix="grab", **one))
    assert evicted(rig) == []
    rig.add(*queued("ml", 2, **one))
    assert evicted(rig) == ["b-0", "cpu-0"]


def test_a_nominees_room_goes_to_a_higher_pod_of_its_queue():
    rig = Rig(node("n", "1"), queue("a"), into("a", pod("low")))
    rig.add(into("a", pod("mid", priority=5)))
    rig.add(into("a", pod("high", priority=9)))
    rig.finish_terminating()
    assert (list(bound(rig)), evicted(rig)) == (["high"], ["low"])


@pytest.mark.parametrize("urgent", [[pod("high", priority=1)], gang("g", 2, priority=1)])
def test_nobody_preempts_under_a_max_that_was_lowered_below_the_use(urgent):
    rig = Rig(node("n", "10"), own := queue("a", max={"cpu": 10}), *queued("a", 8))
    rig.patch(own, spec={"max": {"cpu": 2}})
    rig.add(*(into("a", each) for each in urgent))
    rig.wait(30)
    assert evicted(rig) == []


@pytest.mark.parametrize("label", ["a", "nonsense"])
def test_a_running_pod_gains_nothing_by_a_new_label(label):
    rig = Rig(node("n", "2"), queue("a", max={"cpu": 1}), low := pod("low"))
    rig.patch(low, metadata={"labels": {LABEL: label}})
    rig.add(*queued("a", 1))
    assert rig.node_of("a-0") == "n"
    rig.add(pod("high", "2", priority=9))
    assert "low" in evicted(rig)


def test_the_pods_of_a_deleted_default_queue_stay():
    rig = Rig(node("n", "1"), queue("x"), default := queue("default"), pod("low"))
    rig.add(into("x", pod("high", priority=9)))
    rig.delete(default)
    rig.wait(400)
    assert evicted(rig) == []


def test_a_borrower_that_can_move_goes_first():
    daemon = owned_by("DaemonSet", pod("daemon", nodeName="n", affinity=pinned_to("n")))
    replica = owned_by("ReplicaSet", pod("replica", nodeName="n"))
    queues = queue("a", guaranteed={"cpu": 1}), queue("b")
    rig = Rig(node("n", "2"), *queues, into("b", daemon), into("b", replica), *queued("a", 1))
    assert evicted(rig) == ["replica"]


def test_a_pod_that_reclaimed_may_go_once_its_queue_can_spare_it():
    queues = queue("a", guaranteed={"cpu": 2}), queue("b"), queue("c", guaranteed={"cpu": 4})
    small = node("small", "2", unschedulable=True)
    rig = Rig(node("big", "4"), small, *queues, *queued("b", 2, "2"))
    rig.add(*queued("a", 1, "2"))
    rig.finish_terminating()
    rig.patch(small, spec={"unschedulable": False})
    rig.add(*queued("a", 1, "2", prefix="more"))
    rig.add(*queued("c", 1, "4"))
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"c": 1, "more": 1}


def test_a_reclaim_is_forgotten_with_a_nomination_that_someone_else_clears():
    queues = queue("a", guaranteed={"cpu": 1}), queue("b")
    rig = Rig(node("n", "1"), *queues, into("b", pod("borrower")))
    rig.add(claimant := into("a", pod("claimant")))
    assert rig.engine.cluster.shares.reclaimers == {"default/claimant": "a"}
    rig.server.patch(claimant, {"status": {"nominatedNodeName": ""}})
    rig.delete(claimant)
    assert rig.engine.cluster.shares.reclaimers == {}


def test_a_guarantee_beyond_the_cluster_puts_no_queue_first():
    queues = queue("typo", guaranteed={"cpu": 999}), queue("b", weight=3)
    rig = Rig(*queues, *queued("typo", 12), *queued("b", 12), node("n", "12"))
    assert running_by_prefix(rig) == {"typo": 3, "b": 9}


def test_a_gang_asks_for_nodes_whole_or_not_at_all():
    members = [
        into("a", each) for pair in zip(gang("g", 3), gang("h", 3), strict=True) for each in pair
    ]
    rig = Rig(node("n", "1"), queue("a", max={"cpu": 4}), *members)
    rig.wait(30)
    assert asking(rig) == ["g-0", "g-1", "g-2"]


def test_pods_take_turns_to_ask_for_nodes():
    rig = Rig(node("n", "1"), pod("filler"), queue("a", max={"cpu": 2}))
    rig.add(*queued("a", 2, prefix="hopeless", nodeSelector={"no": "such"}))
    rig.add(*queued("a", 2))
    assert asking(rig) == ["hopeless-0", "hopeless-1"]
    rig.wait(700)
    assert asking(rig) == ["a-0", "a-1"]
