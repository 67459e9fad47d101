"""Two copies of `berth run`, as during a rollout."""

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import QUICK, run_berth
from e2e.support.extender import run_kube_scheduler
from e2e.support.pods import node_of, wait_for_node, wait_for_refusal
from tests.builders import configuration, node, pod, priority_class


def test_a_standby_decides_nothing_until_the_leader_stops(cluster, proxy):
    cluster.create(node("a"))
    with (
        run_berth(cluster) as leader,
        run_berth(proxy, wait=False) as standby,
    ):
        standby.wait_for_log("standing by")
        cluster.create(pod("first"))
        cluster.create(pod("large", cpu="8"))
        wait_for_refusal(cluster, "large")
        assert node_of(cluster, "first") == "a"
        assert not proxy.requests("POST|PATCH|PUT", "/namespaces/")
        wait_until(lambda: proxy.requests("GET", r"/pods\?watch"))
        assert leader.stop() == 0
        cluster.create(pod("second"))
        wait_for_node(cluster, "second")
    assert "fencing" not in standby.log
    assert len(proxy.requests("GET", r"/pods\?limit=500$")) == 1  # its warm view served


def test_a_successor_fences_the_binds_of_a_leader_that_was_killed(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("delayed"))
    late_bind = proxy.hold("POST", "/binding$", drop_client=False)
    with run_berth(proxy, QUICK) as leader:
        late_bind.wait()
        leader.process.kill()
        leader.process.wait()
    cluster.create(priority_class("high", 1000))
    cluster.create(pod("urgent", priorityClassName="high"))
    with run_berth(cluster):
        assert wait_for_node(cluster, "urgent") == "a"
    assert late_bind.deliver() == [409]


def test_a_successor_decides_nothing_until_its_fences_have_landed(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("delayed"))
    late_bind = proxy.hold("POST", "/delayed/binding$", drop_client=False)
    with run_berth(proxy, QUICK) as leader:
        late_bind.wait()
        leader.process.kill()
        leader.process.wait()
    cluster.create(priority_class("high", 1000, preemptionPolicy="Never"))
    cluster.create(pod("urgent", priorityClassName="high"))
    proxy.answer("GET", "fieldSelector", 500, times=2)
    no_fence = proxy.answer("PATCH", "/delayed/status$", 500, times=None)
    with run_berth(proxy, wait=False):
        no_fence.wait(5)
        assert late_bind.deliver() == [201]
        no_fence.clear()
        wait_for_refusal(cluster, "urgent", "Insufficient cpu")


@pytest.mark.parametrize("may_touch", [True, False])
def test_a_standby_whose_watch_has_stalled_catches_up_first(cluster, proxy, may_touch):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("waiting", nodeSelector={"open": "yes"}))
    with run_berth(cluster, QUICK) as leader:
        wait_for_refusal(cluster, "waiting")
        with run_berth(proxy, QUICK, wait=False) as standby:
            wait_until(lambda: proxy.stall_watches("/pods"))
            proxy.answer("PATCH", "/status$", 403, times=0 if may_touch else 1)
            cluster.create(pod("unseen"))
            wait_for_node(cluster, "unseen")
            assert leader.stop() == 0
            cluster.patch("nodes", "a", {"metadata": {"labels": {"open": "yes"}}})
            wait_for_refusal(cluster, "waiting", "Insufficient cpu")
    assert ("listing pods again" in standby.log) != may_touch
    assert not proxy.requests("POST", "/binding$")


def test_a_standby_whose_watch_of_nodes_has_stalled_catches_up_too(cluster, proxy):
    cluster.create(node("a"))
    with (
        run_berth(cluster, QUICK) as leader,
        run_berth(proxy, QUICK, wait=False),
    ):
        wait_until(lambda: proxy.stall_watches("/nodes"))
        cluster.patch("nodes", "a", {"spec": {"unschedulable": True}})
        assert leader.stop() == 0
        cluster.create(pod("web"))
        wait_for_refusal(cluster, "web", "were unschedulable")


def test_a_fence_that_is_refused_is_reported_and_left_to_the_next_leader_too(cluster, proxy):
    cluster.create(pod("waiting"))
    expired = {"holderIdentity": "dead", "leaseDurationSeconds": 1}
    cluster.create(
        {
            "kind": "Lease",
            "metadata": {"name": "berth", "namespace": "kube-system"},
            "spec": expired,
        }
    )
    proxy.answer("PATCH", "/status$", 409)
    with run_berth(proxy, QUICK) as first:
        assert "1 pending pods could not be fenced" in first.log
    with run_berth(cluster, QUICK) as second:
        assert "fencing 1 pending pods" in second.log


def test_the_lease_is_released_before_the_last_events_are_written(cluster, proxy):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    event = proxy.hold("POST", "/events$", drop_client=False)
    with run_berth(proxy) as leader:
        event.wait()
        leader.process.terminate()
        wait_until(
            lambda: not cluster.get("leases", "berth", "kube-system")["spec"]["holderIdentity"]
        )
        assert leader.process.poll() is None
        assert leader.stop() == 0


def test_it_never_leads_together_with_kube_scheduler(cluster):
    cluster.create(node("a"))
    shared = QUICK | {"profiles": [{"schedulerName": "default-scheduler"}]}
    upstream = shared | {"clientConnection": {"kubeconfig": str(cluster.kubeconfig)}}

    def schedule(name):
        cluster.create(pod(name, schedulerName="default-scheduler"))
        wait_for_node(cluster, name)

    with run_berth(cluster, shared) as first, run_kube_scheduler(upstream) as upstream_log:
        wait_until(lambda: "attempting to acquire" in upstream_log().lower())
        schedule("one")
        assert "successfully acquired" not in upstream_log().lower()
        assert first.stop() == 0
        wait_until(lambda: "successfully acquired" in upstream_log().lower())
        with run_berth(cluster, shared, wait=False) as second:
            second.wait_for_log("standing by")
            schedule("two")
    assert "Scheduling for" not in second.log


def test_a_leader_that_loses_the_lease_exits(cluster):
    with run_berth(cluster, QUICK) as berth:
        cluster.patch("leases", "berth", {"spec": {"holderIdentity": "rival"}}, "kube-system")
        assert berth.process.wait(timeout=60) == 1
    assert berth.log.splitlines()[-1] == "error: lost the Lease kube-system/berth: rival holds it"


def test_without_election_no_lease_is_taken(cluster):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    with run_berth(
        cluster, configuration(leaderElection={"leaderElect": False}), values={"replicas": 1}
    ):
        wait_for_node(cluster, "web")
    assert cluster.find("leases", "berth", "kube-system") is None
