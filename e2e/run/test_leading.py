"""Two copies of `berth run`, as during a rollout."""

from e2e.support.berth import run_berth
from e2e.support.pods import node_of, wait_for_node, wait_for_refusal
from tests.builders import configuration, node, pod, priority_class

QUICK = configuration(
    leaderElection={"leaseDuration": "5s", "renewDeadline": "4s", "retryPeriod": "200ms"}
)


def test_a_standby_decides_nothing_until_the_leader_stops(cluster, proxy):
    cluster.create(node("a"))
    with (
        run_berth(cluster.kubeconfig) as leader,
        run_berth(proxy.kubeconfig, wait=False) as standby,
    ):
        standby.wait_for_log("standing by")
        cluster.create(pod("first"))
        cluster.create(pod("large", cpu="8"))
        wait_for_refusal(cluster, "large")
        assert node_of(cluster, "first") == "a"
        assert not proxy.requests("POST|PATCH|PUT", "/namespaces/")
        assert leader.stop() == 0
        cluster.create(pod("second"))
        wait_for_node(cluster, "second")
    assert "fencing" not in standby.log


def test_a_successor_fences_the_binds_of_a_leader_that_was_killed(cluster, proxy):
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("delayed"))
    late_bind = proxy.hold("POST", "/binding$", drop_client=False)
    with run_berth(proxy.kubeconfig, QUICK) as leader:
        late_bind.wait()
        leader.process.kill()
        leader.process.wait()
    cluster.create(priority_class("high", 1000))
    cluster.create(pod("urgent", priorityClassName="high"))
    with run_berth(cluster.kubeconfig):
        assert wait_for_node(cluster, "urgent") == "a"
    assert late_bind.deliver() == [409]


def test_a_leader_that_loses_the_lease_exits(cluster):
    with run_berth(cluster.kubeconfig, QUICK) as berth:
        cluster.patch("leases", "berth", {"spec": {"holderIdentity": "rival"}}, "kube-system")
        assert berth.process.wait(timeout=60) == 1
    assert berth.log.splitlines()[-1] == "error: lost the Lease kube-system/berth: rival holds it"


def test_without_election_no_lease_is_taken(cluster):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    with run_berth(cluster.kubeconfig, configuration(leaderElection={"leaderElect": False})):
        wait_for_node(cluster, "web")
    assert cluster.find("leases", "berth", "kube-system") is None
