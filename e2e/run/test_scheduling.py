"""What a user of `berth run` sees."""

import subprocess

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import (
    condition,
    events_of,
    node_of,
    wait_for_event,
    wait_for_node,
    wait_for_refusal,
)
from scheduler.sandbox.binaries import find_binary
from tests.builders import anti_affinity, configuration, node, pod


def test_a_pod_is_bound_and_kubectl_describes_it(cluster):
    cluster.create(node("small", cpu="2"))
    cluster.create(node("large", cpu="16"))
    cluster.create(pod("theirs", schedulerName="default-scheduler"))
    with run_berth(cluster):
        cluster.create(pod("web"))
        assert wait_for_node(cluster, "web") == "large"
        wait_for_event(cluster, "web", "Scheduled")
    command = [find_binary("kubectl"), "--kubeconfig", cluster.kubeconfig, "describe", "pod", "web"]
    last_line = subprocess.check_output(command, text=True).splitlines()[-1]
    assert last_line.split()[:2] == ["Normal", "Scheduled"]
    assert last_line.endswith("berth  Successfully assigned default/web to large")
    assert node_of(cluster, "theirs") is None
    assert condition(cluster.get("pods", "theirs"), "PodScheduled") is None


def test_a_pod_that_does_not_fit_says_why_and_binds_when_room_is_freed(cluster):
    cluster.create(node("full", cpu="2"))
    cluster.create(node("cordoned", unschedulable=True))
    cluster.create(pod("theirs", cpu="2", schedulerName="another", nodeName="full"))
    cluster.create(pod("web"))
    with run_berth(cluster):
        refusal = wait_for_refusal(cluster, "web")
        assert refusal["reason"] == "Unschedulable"
        assert refusal["message"].startswith(
            "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable."
        )
        event = wait_for_event(cluster, "web", "FailedScheduling")
        assert (event["type"], event["message"]) == ("Warning", refusal["message"])
        cluster.patch("pods", "theirs", {"status": {"phase": "Succeeded"}}, subresource="status")
        assert wait_for_node(cluster, "web") == "full"
    assert condition(cluster.get("pods", "web"), "PodScheduled")["status"] == "True"


def test_a_new_node_wakes_a_pod_that_only_others_repel(cluster):
    cluster.create(node("a"))
    cluster.create(pod("loner", nodeName="a", affinity=anti_affinity({"app": "web"})))
    cluster.create(pod("web", labels={"app": "web"}))
    with run_berth(cluster):
        wait_for_refusal(cluster, "web", "existing pods anti-affinity")
        cluster.create(node("b"))
        assert wait_for_node(cluster, "web") == "b"


def test_a_gated_pod_is_left_alone_until_its_gate_goes(cluster):
    cluster.create(node("a"))
    cluster.create(pod("gated", schedulingGates=[{"name": "example.com/wait"}]))
    with run_berth(cluster):
        cluster.create(pod("later"))
        wait_for_node(cluster, "later")
        assert wait_for_refusal(cluster, "gated")["reason"] == "SchedulingGated"
        cluster.patch("pods", "gated", {"spec": {"schedulingGates": None}})
        assert wait_for_node(cluster, "gated") == "a"


def test_a_backlog_fills_every_slot_and_no_more(cluster):
    for number in range(20):
        cluster.create(node(f"n{number}", cpu="10"))
    for number in range(230):
        cluster.create(pod(f"p{number}"))

    def answered():
        pods = cluster.list("pods")
        return all(condition(each, "PodScheduled") for each in pods) and pods

    with run_berth(cluster):
        wait_until(answered)
    placed = [each["spec"].get("nodeName") for each in cluster.list("pods")]
    assert [placed.count(f"n{number}") for number in range(20)] == [10] * 20
    assert len(cluster.list("events", fieldSelector="reason=Scheduled")) == 200
    assert len(cluster.list("events", fieldSelector="reason=FailedScheduling")) == 30


def test_each_profile_places_by_its_own_rules(cluster):
    strategy = {"scoringStrategy": {"type": "MostAllocated"}}
    packing = {
        "schedulerName": "packer",
        "pluginConfig": [{"name": "NodeResourcesFit", "args": strategy}],
    }
    config = configuration(profiles=[{"schedulerName": "berth"}, packing])
    cluster.create(node("busy", cpu="16"))
    cluster.create(node("idle", cpu="16"))
    cluster.create(pod("resident", cpu="8", extra={"memory": "8Gi"}, nodeName="busy"))
    cluster.create(pod("spread"))
    cluster.create(pod("packed", schedulerName="packer"))
    with run_berth(cluster, config):
        assert wait_for_node(cluster, "spread") == "idle"
        assert wait_for_node(cluster, "packed") == "busy"
        assert wait_for_event(cluster, "packed", "Scheduled")["reportingComponent"] == "packer"


def test_odd_pods_and_nodes_harm_no_other_pod(cluster):
    cluster.create(node("vast", cpu="9e30", memory="8Ei", labels={"odd": "yes"}))
    cluster.create({"kind": "Node", "metadata": {"name": "blank"}})
    cluster.create(node("plain", labels={"odd": "no"}))
    cluster.create(pod("lost", nodeName="no-such-node"))
    cluster.create(pod("squatter", cpu="9e30", nodeName="vast"))
    cluster.create(pod("greedy", cpu="9e18"))
    unparsable = {"matchExpressions": [{"key": "odd", "operator": "Gt", "values": ["many"]}]}
    wishes = [{"weight": 1, "preference": unparsable}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}
    cluster.create(node("second", labels={"odd": "no"}))
    cluster.create(pod("confused", affinity=affinity))
    cluster.create(pod("x" * 253))
    with run_berth(cluster) as berth:
        assert wait_for_refusal(cluster, "greedy", "Insufficient cpu")["reason"] == "Unschedulable"
        refusal = wait_for_refusal(cluster, "confused", "Gt needs one integer")
        assert refusal["reason"] == "SchedulerError"
        assert wait_for_node(cluster, "x" * 253) in ("plain", "second")
        wait_for_event(cluster, "x" * 253, "Scheduled")
    assert "Traceback" not in berth.log


def test_a_restart_does_not_rewrite_a_pending_pod(cluster):
    cluster.create(node("a"))
    cluster.create(pod("large", cpu="5"))
    with run_berth(cluster):
        wait_for_refusal(cluster, "large")
    version = cluster.get("pods", "large")["metadata"]["resourceVersion"]
    cluster.create(pod("small"))
    with run_berth(cluster):
        wait_for_node(cluster, "small")
    assert cluster.get("pods", "large")["metadata"]["resourceVersion"] == version
    assert len(events_of(cluster, "small", "Scheduled")) == 1


def test_it_goes_on_after_the_api_server_restarts(cluster):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("first"))
    patient = configuration(leaderElection={"leaseDuration": "3m", "renewDeadline": "2m"})
    with run_berth(cluster, patient):
        wait_for_node(cluster, "first")
        cluster.plane.stop_api_server()
        cluster.plane.start_api_server()
        cluster.delete("pods", "first")
        cluster.create(pod("second"))
        assert wait_for_node(cluster, "second") == "a"
