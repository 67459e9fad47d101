"""The writes of a preemption, in order, and what happens when they fail."""

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import condition, node_of, wait_for_event, wait_for_node, wait_for_refusal
from scheduler.engine.core import WINDOW
from tests.builders import node, pod, priority_class


@pytest.fixture(autouse=True)
def full_node(cluster):
    cluster.create(priority_class("high", 1000))
    cluster.create(node("a", cpu="2"))
    cluster.create(pod("low", cpu="2", nodeName="a", terminationGracePeriodSeconds=45))


def urgent(cpu="2"):
    return pod("urgent", cpu=cpu, priorityClassName="high")


def is_terminating(cluster, name):
    return "deletionTimestamp" in cluster.get("pods", name)["metadata"]


def nomination(cluster, name):
    return cluster.get("pods", name)["status"].get("nominatedNodeName")


def test_a_victim_ends_gracefully_while_its_room_is_held_and_the_queue_goes_on(cluster):
    cluster.create(node("tiny", cpu="500m"))
    with run_berth(cluster):
        uid = cluster.create(urgent())["metadata"]["uid"]
        event = wait_for_event(cluster, "low", "Preempted")
        assert event["message"] == f"Preempted by pod {uid} on node a"
        victim = cluster.get("pods", "low")
        assert victim["metadata"]["deletionGracePeriodSeconds"] == 45
        target = condition(victim, "DisruptionTarget")
        assert (target["status"], target["reason"]) == ("True", "PreemptionByScheduler")
        assert nomination(cluster, "urgent") == "a"

        cluster.create(pod("opportunist"))
        cluster.create(pod("small", cpu="100m"))
        assert wait_for_node(cluster, "small") == "tiny"
        assert node_of(cluster, "urgent") is None
        cluster.delete("pods", "low")  # as its kubelet would
        assert wait_for_node(cluster, "urgent") == "a"
    assert node_of(cluster, "opportunist") is None


def test_the_nomination_is_stored_before_any_eviction(cluster, proxy):
    cluster.create(urgent())
    unstored = proxy.answer("PATCH", "/pods/urgent/status", 500, times=None)
    with run_berth(proxy):
        unstored.wait(2)
        assert not proxy.requests("PATCH|DELETE", "/pods/low")
        unstored.clear()
        wait_until(lambda: is_terminating(cluster, "low"))
        assert nomination(cluster, "urgent") == "a"


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_a_namesake_of_the_victim_is_spared(cluster, proxy, method):
    cluster.create(urgent())
    late_write = proxy.hold(method, "/pods/low", times=None)
    with run_berth(proxy):
        late_write.wait()
        cluster.delete("pods", "low")
        cluster.create(pod("low", nodeName="elsewhere"))
        assert all(status in (409, 422) for status in late_write.deliver())
        assert wait_for_node(cluster, "urgent") == "a"
    assert not is_terminating(cluster, "low")
    assert condition(cluster.get("pods", "low"), "DisruptionTarget") is None


def test_a_failed_eviction_is_shown_and_retried(cluster, proxy):
    cluster.create(urgent())
    refusal = proxy.answer("DELETE", "/pods/low", 403, message="policy says no", times=None)
    with run_berth(proxy):
        wait_for_event(cluster, "urgent", "FailedScheduling", "policy says no")
        assert nomination(cluster, "urgent") == "a"
        refusal.clear()
        wait_until(lambda: is_terminating(cluster, "low"))


def test_a_restarted_berth_waits_for_the_victims_that_it_has_already(cluster):
    cluster.create(urgent())
    with run_berth(cluster):
        wait_for_event(cluster, "low", "Preempted")
    cluster.create(priority_class("lowest", -10))
    cluster.create(node("b", cpu="2"))
    cluster.create(pod("cheaper", cpu="2", nodeName="b", priorityClassName="lowest"))
    cluster.create(pod("marker", cpu="99"))
    with run_berth(cluster):
        wait_for_refusal(cluster, "marker")  # it is behind `urgent` in the queue
        cluster.delete("pods", "low")
        assert wait_for_node(cluster, "urgent") == "a"
    assert not is_terminating(cluster, "cheaper")


def test_a_nomination_is_cleared_when_its_node_goes(cluster):
    cluster.create(urgent())
    with run_berth(cluster):
        wait_until(lambda: nomination(cluster, "urgent"))
        cluster.create(node("tiny", cpu="1"))
        cluster.delete("nodes", "a")
        wait_until(lambda: nomination(cluster, "urgent") is None)
        wait_for_refusal(cluster, "urgent", "0/1 nodes are available: 1 Insufficient cpu.")


def test_a_pod_under_a_spent_budget_is_spared_if_another_will_do(cluster):
    cluster.create(priority_class("lowest", -10))
    cluster.create(node("b", cpu="2"))
    guarded = {"app": "guarded"}
    cluster.create(pod("guarded", "2", labels=guarded, nodeName="b", priorityClassName="lowest"))
    spec = {"minAvailable": 1, "selector": {"matchLabels": guarded}}
    cluster.create({"kind": "PodDisruptionBudget", "metadata": {"name": "one"}, "spec": spec})
    cluster.create(urgent())
    with run_berth(cluster):
        wait_for_event(cluster, "low", "Preempted")
    assert not is_terminating(cluster, "guarded")


def test_a_pod_that_may_not_preempt_waits(cluster):
    cluster.create(priority_class("polite", 1000, preemptionPolicy="Never"))
    cluster.create(pod("polite", priorityClassName="polite"))
    with run_berth(cluster):
        wait_for_refusal(cluster, "polite", "preemptionPolicy=Never")
    assert not is_terminating(cluster, "low")


def test_many_victims_do_not_open_as_many_connections(cluster, proxy):
    victims = 100
    cluster.create(node("b", cpu="10"))
    for number in range(victims):
        cluster.create(pod(f"small-{number}", cpu="100m", nodeName="b"))
    cluster.create(urgent(cpu="10"))
    marks = proxy.hold("PATCH", "/pods/small-", drop_client=False, times=None)
    with run_berth(proxy):
        marks.wait(WINDOW)
        renewals = len(proxy.requests("PUT", "/leases/"))
        wait_until(lambda: len(proxy.requests("PUT", "/leases/")) > renewals)
        assert len(marks.hits) == WINDOW < victims
