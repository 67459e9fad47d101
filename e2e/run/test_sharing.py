"""DaemonSets and kubelets' rejections, as the real API server stores them."""

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import wait_for_node, wait_for_refusal
from tests.builders import daemon_set, enabling, node, pod


def test_a_new_node_keeps_room_for_a_daemon_set(cluster):
    cluster.create(daemon_set("logs", "1"))
    for name in ("first", "second"):
        cluster.create(pod(name, "2"))
    with run_berth(cluster, enabling("DaemonSetHeadroom")):
        cluster.create(node("new"))
        assert wait_for_node(cluster, "first") == "new"
        wait_for_refusal(cluster, "second", "kept their room for DaemonSet pods")
        cluster.delete("daemonsets", "logs")
        assert wait_for_node(cluster, "second") == "new"


def test_a_kubelets_rejection_is_logged(cluster):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    with run_berth(cluster) as berth:
        wait_for_node(cluster, "web")
        cluster.patch(
            "pods",
            "web",
            {"status": {"phase": "Failed", "reason": "OutOfcpu"}},
            subresource="status",
        )
        wait_until(lambda: "a kubelet rejected pod default/web on a: OutOfcpu" in berth.log)
