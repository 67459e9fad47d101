"""Binds that are refused, delayed, lost or throttled."""

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import events_of, node_of, wait_for_event, wait_for_node, wait_for_refusal
from tests.builders import configuration, node, pod

BIND, STATUS = "/pods/{}/binding$", "/pods/{}/status$"


def leave_in_doubt(proxy, name):
    """Keeps the pod's bind for later, and fails every fence. Returns both faults."""
    late_bind = proxy.hold("POST", BIND.format(name))
    return late_bind, proxy.answer("PATCH", STATUS.format(name), 503, times=None)


def test_a_refused_bind_gives_its_room_back_and_shows_the_refusal(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("banned"))
    proxy.answer("POST", BIND.format("banned"), 403, message="policy says no", times=None)
    with run_berth(proxy):
        assert wait_for_refusal(cluster, "banned", "policy says no")["reason"] == "SchedulerError"
        wait_for_event(cluster, "banned", "FailedScheduling", "policy says no")
        cluster.create(pod("allowed"))
        assert wait_for_node(cluster, "allowed") == "a"
    assert node_of(cluster, "banned") is None


def test_a_refusal_after_a_429_does_not_prove_that_the_bind_failed(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("landed", nodeSelector={"open": "yes"}))
    cluster.create(pod("rival", nodeSelector={"open": "yes"}))
    proxy.lose_reply("POST", BIND.format("landed"), status=429)
    proxy.answer("POST", BIND.format("landed"), 403)
    with run_berth(proxy):
        wait_for_refusal(cluster, "rival")
        wait_until(lambda: proxy.stall_watches("/pods"))
        cluster.patch("nodes", "a", {"metadata": {"labels": {"open": "yes"}}})
        wait_until(
            lambda: any(
                b"fence" in r.body for r in proxy.requests("PATCH", STATUS.format("landed"))
            )
        )
        proxy.cut_watches("/pods")
    assert (node_of(cluster, "landed"), node_of(cluster, "rival")) == ("a", None)


def test_a_delayed_bind_keeps_its_room_until_it_is_fenced(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("delayed"))
    late_bind, no_fence = leave_in_doubt(proxy, "delayed")
    with run_berth(proxy):
        no_fence.wait()
        cluster.create(pod("rival"))
        wait_for_refusal(cluster, "rival", "Insufficient cpu")
        no_fence.clear()
        assert wait_for_node(cluster, "rival") == "a"
        assert late_bind.deliver() == [409]
    delayed = cluster.get("pods", "delayed")
    assert "berth.dev/fence" in delayed["metadata"]["annotations"]
    assert "nodeName" not in delayed["spec"]


def test_a_delayed_bind_that_lands_before_its_fence_keeps_the_room(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("delayed"))
    late_bind, no_fence = leave_in_doubt(proxy, "delayed")
    with run_berth(proxy):
        no_fence.wait()
        assert late_bind.deliver() == [201]
        no_fence.clear()
        wait_for_event(cluster, "delayed", "Scheduled")
        cluster.create(pod("rival"))
        wait_for_refusal(cluster, "rival", "Insufficient cpu")


@pytest.mark.parametrize("status", [None, 500, 504])
def test_a_bind_whose_reply_is_lost_counts_once(cluster, proxy, status):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("first"))
    cluster.create(pod("second"))
    proxy.lose_reply("POST", BIND.format("first"), status=status)
    with run_berth(proxy):
        wait_for_event(cluster, "first", "Scheduled")
        wait_for_refusal(cluster, "second", "Insufficient cpu")
    assert (node_of(cluster, "first"), node_of(cluster, "second")) == ("a", None)
    assert len(events_of(cluster, "first", "Scheduled")) == 1


def test_a_bind_never_lands_on_a_namesake(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("web"))
    late_bind, no_fence = leave_in_doubt(proxy, "web")
    with run_berth(proxy):
        no_fence.wait()
        cluster.delete("pods", "web")
        no_fence.clear()
        cluster.create(pod("web", cpu="8"))
        assert late_bind.deliver() == [409]
        wait_for_refusal(cluster, "web", "Insufficient cpu")


def test_a_bind_that_is_told_to_wait_is_sent_again_without_failing_the_pod(cluster, proxy):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    proxy.answer("POST", BIND.format("web"), 429, retry_after=1)
    with run_berth(proxy):
        wait_for_event(cluster, "web", "Scheduled")
    assert [request.status for request in proxy.requests("POST", "/binding")] == [None, 201]
    assert not proxy.requests("PATCH")


def test_a_pod_that_another_writer_binds_counts_where_it_went(cluster, proxy):
    cluster.create(node("chosen", cpu="1"))
    cluster.create(node("other", cpu="1", unschedulable=True))
    cluster.create(pod("web"))
    late_bind, no_fence = leave_in_doubt(proxy, "web")
    with run_berth(proxy):
        no_fence.wait()
        cluster.bind("web", "other")
        cluster.create(pod("next"))
        assert wait_for_node(cluster, "next") == "chosen"
        assert late_bind.deliver() == [409]
    assert not events_of(cluster, "web", "Scheduled")


def test_qps_and_burst_pace_the_writes(cluster, proxy):
    cluster.create(node("a"))
    for number in range(30):
        cluster.create(pod(f"p{number}", cpu="1m"))
    config = configuration(
        clientConnection={"qps": 0.001, "burst": 45}, leaderElection={"retryPeriod": "100ms"}
    )

    def throttled():
        return [r for r in proxy.requests() if "watch=" not in r.path and "/leases" not in r.path]

    with run_berth(proxy, config) as berth:
        wait_until(lambda: len(throttled()) >= 45)
        renewals = len(proxy.requests("PUT", "/leases/"))
        wait_until(lambda: len(proxy.requests("PUT", "/leases/")) > renewals + 5)
        assert len(throttled()) == 45
        berth.process.terminate()
        berth.wait_for_log("stopping")  # the second signal, from `run_berth`, ends the wait
