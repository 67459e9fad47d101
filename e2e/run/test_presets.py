"""Presets on the real API server, with only the chart's permissions."""

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.extender import extended
from e2e.support.pods import wait_for_event, wait_for_node, wait_for_refusal
from tests.builders import enabling, node, pod, priority_class

POOL = "berth.dev/pool"


def test_nova_confines_a_tenant_and_names_a_malformed_annotation(cluster):
    def confine(pools):
        cluster.patch("namespaces", "default", {"metadata": {"annotations": {f"{POOL}s": pools}}})

    cluster.create(node("big", "64"))
    cluster.create(node("own", labels={POOL: "own"}))
    confine("own; big")
    try:
        with run_berth(cluster, values={"preset": "nova"}):
            cluster.create(pod("p", labels={POOL: "big"}))
            wait_for_event(cluster, "p", "FailedScheduling", "berth.dev/pools")
            confine("own")
            assert wait_for_node(cluster, "p") == "own"
            cluster.create(pod("large", "8"))
            wait_for_refusal(cluster, "large", "pool")
    finally:
        confine(None)


def test_under_the_extender_one_large_victim_goes_in_place_of_four(cluster, proxy):
    cluster.create(priority_class("high", 1000))
    cluster.create(node("a", "8"))
    for second, (name, cpu) in enumerate([("big", "4"), *((f"s{n}", "1") for n in range(4))]):
        cluster.create(pod(name, cpu, nodeName="a"))
        started = {"status": {"startTime": f"2026-01-01T00:00:0{second}Z"}}
        cluster.patch("pods", name, started, subresource="status")

    def leaving():
        pods = [each["metadata"] for each in cluster.list("pods")]
        return [each["name"] for each in pods if "deletionTimestamp" in each]

    with extended(proxy, enabling("FewestVictims")):
        cluster.create(pod("urgent", "4", priorityClassName="high"))
        assert wait_until(leaving) == ["big"]
        cluster.delete("pods", "big")
        assert (wait_for_node(cluster, "urgent"), leaving()) == ("a", [])
