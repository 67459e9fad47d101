"""Beside another scheduler, and beside DaemonSets."""

import pytest

from scheduler.engine.actions import Bind, Evict
from tests.builders import daemon_set, enabling, node, pod
from tests.support.objects import pinned_to, running
from tests.support.rig import Rig

HEADROOM = enabling("DaemonSetHeadroom")
KEPT = "1 node(s) kept their room for DaemonSet pods"


def foreign_nominee(**spec):
    return pod("theirs", "4", schedulerName="other", priority=5, **spec) | {
        "status": {"nominatedNodeName": "a"}
    }


@pytest.mark.parametrize("ending", ["deleted", "withdrawn", "bound elsewhere", "missed"])
def test_another_schedulers_nomination_holds_its_room_until_it_ends(ending):
    theirs = foreign_nominee()
    rig = Rig(node("a"), theirs, pod("ours", priority=5))
    assert "Insufficient cpu" in rig.message_of("ours")
    if ending == "withdrawn":
        rig.patch(theirs, status={"nominatedNodeName": None})
    elif ending == "bound elsewhere":
        rig.patch(theirs, spec={"nodeName": "b"})
    else:
        rig.server.delete(theirs)
        if ending == "missed":
            rig.watches.relist("Pod")
    rig.settle()
    assert rig.node_of("ours") == "a"
    assert {action.pod.name for action in rig.actions} == {"ours"}


def test_a_higher_pod_may_take_that_room_and_leaves_their_pod_alone():
    rig = Rig(node("a"), running("low", "a", "4"), foreign_nominee(), pod("ours", priority=6))
    rig.finish_terminating()
    assert (rig.node_of("ours"), rig.names(Evict), rig.nomination_of("theirs")) == (
        "a",
        ["low"],
        "a",
    )


def test_a_kubelets_rejection_is_counted_once_and_frees_the_room():
    others = running("theirs", "a", schedulerName="other"), running("crashed", "a")
    rig = Rig(node("a"), *others, pod("ours", "2"), pod("next", "4"))
    for name, reason in (
        ("ours", "OutOfcpu"),
        ("ours", "OutOfcpu"),
        ("theirs", "OutOfcpu"),
        ("crashed", "Evicted"),
    ):
        rig.patch(rig.pod(name), status={"phase": "Failed", "reason": reason})
    assert rig.engine.metrics.kubelet_rejections == {"OutOfcpu": 1}
    assert rig.node_of("next") == "a"


def daemon_pod(owner, cpu, **spec):
    made = pod(f"{owner}-pod", cpu, affinity=pinned_to("a"), **spec)
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": owner, "controller": True}
    ]
    return made


def test_room_is_left_for_daemon_set_pods_only_until_they_come():
    rig = Rig(daemon_set("logs", "1"), daemon_set("metrics", "1"), node("a"), config=HEADROOM)
    rig.add(*(pod(f"p{n}") for n in range(4)))
    assert rig.names(Bind) == ["p0", "p1"]
    assert KEPT in rig.message_of("p2")
    rig.add(daemon_pod("logs", "0", schedulerName="other", nodeName="a"))
    assert rig.node_of("p2") == "a"
    rig.add(daemon_pod("metrics", "1"))
    assert (rig.node_of("metrics-pod"), rig.node_of("p3")) == ("a", None)


def test_an_owner_reference_alone_does_not_open_the_room():
    forged = daemon_pod("logs", "4")
    del forged["spec"]["affinity"]
    rig = Rig(daemon_set("logs", "1"), node("a"), forged, config=HEADROOM)
    assert KEPT in rig.message_of("logs-pod")


def test_deleting_the_daemon_set_frees_its_room_and_the_default_keeps_none():
    logs = daemon_set("logs", "1")
    assert Rig(logs, node("a"), pod("web", "4")).node_of("web") == "a"
    rig = Rig(logs, node("a"), pod("web", "4"), config=HEADROOM)
    assert rig.node_of("web") is None
    rig.delete(logs)
    assert rig.node_of("web") == "a"


def test_nothing_is_evicted_only_to_leave_room():
    rig = Rig(daemon_set("logs", "1"), node("a"), running("low", "a", "2"), config=HEADROOM)
    rig.add(pod("fits", "2", priority=9))
    assert (rig.names(Evict), KEPT in rig.message_of("fits")) == ([], True)
    rig.add(pod("too-big", "3", priority=9))
    assert rig.names(Evict) == ["low"]


def test_a_rejection_is_told_from_a_later_eviction_by_its_message():
    rig = Rig(node("a"), pod("web"))
    status = {"phase": "Failed", "reason": "Evicted", "message": "Pod was rejected: disk pressure"}
    rig.patch(pod("web"), status=status)
    assert rig.engine.metrics.kubelet_rejections == {"Evicted": 1}


TAINT = {"key": "gpu", "effect": "NoSchedule"}
ONLY_A_LIMIT = [{"name": "c", "resources": {"limits": {"cpu": "1"}}}]


@pytest.mark.parametrize(
    ("cpu", "template", "host", "is_kept"),
    [
        ("1", {"nodeSelector": {"disk": "ssd"}}, {}, False),
        ("1", {"nodeSelector": {"disk": "ssd"}}, {"labels": {"disk": "ssd"}}, True),
        ("1", {}, {"taints": [TAINT]}, False),
        ("1", {"tolerations": [{"operator": "Exists"}]}, {"taints": [TAINT]}, True),
        ("1", {}, {"taints": [TAINT | {"key": "node.kubernetes.io/disk-pressure"}]}, True),
        ("5", {}, {}, False),
        ("1", {"nodeName": "other"}, {}, False),
        ("0", {"containers": ONLY_A_LIMIT}, {}, True),
    ],
)
def test_room_is_left_only_where_the_daemon_sets_pod_will_go(cpu, template, host, is_kept):
    web = pod("web", "4", tolerations=[{"operator": "Exists"}])
    rig = Rig(daemon_set("logs", cpu, **template), node("a", **host), web, config=HEADROOM)
    assert (rig.node_of("web") is None) == is_kept
