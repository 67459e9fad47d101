"""What the API server refuses, once the chart is installed."""

import pytest

from e2e.support import chart
from e2e.support.api import RequestError, wait_until
from release.helm import CHART, helm
from scheduler.model.kinds import QUEUE
from scheduler.model.queue import MAX_NAMESPACES, MAX_RESOURCES, MAX_WEIGHT
from tests.builders import pod
from tests.queue_builders import LABEL, into, real_queue


@pytest.fixture(scope="module")
def installed(empty_cluster):
    cluster = empty_cluster()
    chart.install(cluster.kubeconfig, {})
    wait_until(lambda: not refusal(cluster.request, "GET", QUEUE.path))
    return cluster


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except RequestError as error:
        return str(error)
    return ""


def resources(count):
    return {f"example.com/r{n}": 1 for n in range(count)}


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        (real_queue("a", parent="a"), "its own parent"),
        (real_queue("a", parent="Big Team"), "spec.parent"),
        (real_queue("a" * 64), "must fit in a label"),
        (real_queue("a", weight=0), "spec.weight"),
        (real_queue("a", weight=MAX_WEIGHT + 1), "spec.weight"),
        (real_queue("a", order="fair"), '"FIFO", "FAIR"'),
        (real_queue("a", max={"gpu": 1}), "pods cannot request"),
        (real_queue("a", max={"requests.nvidia.com/gpu": 1}), "pods cannot request"),
        (real_queue("a", max={"cpu": -1}), "spec.max.cpu"),
        (real_queue("a", guaranteed={"memory": "8GB"}), "spec.guaranteed.memory"),
        (real_queue("a", guaranteed=resources(MAX_RESOURCES + 1)), "spec.guaranteed"),
        (real_queue("a", namespaces=["a, b"]), "spec.namespaces[0]"),
        (real_queue("a", namespaces=["a"] * (MAX_NAMESPACES + 1)), "spec.namespaces"),
    ],
)
def test_a_wrong_queue_is_refused(installed, made, cause):
    assert cause in refusal(installed.request, "POST", QUEUE.path, made)


def test_the_limits_are_allowed_and_only_the_weight_has_a_default(installed):
    amounts = {"cpu": "1.5", "memory": "8Gi", "pods": 0, "hugepages-2Mi": "1e9"}
    spec = {"weight": MAX_WEIGHT, "max": resources(MAX_RESOURCES), "guaranteed": amounts}
    spec["namespaces"] = ["a"] * MAX_NAMESPACES
    assert installed.request("POST", QUEUE.path, real_queue("full", **spec))["spec"] == spec
    assert installed.request("POST", QUEUE.path, real_queue("bare"))["spec"] == {"weight": 1}


def test_a_bound_pod_keeps_its_queue(installed):
    def relabel(name, labels, subresource=""):
        change = {"metadata": {"labels": labels}}
        path = installed.path("pods", name, "default", subresource)
        merge = "application/merge-patch+json"
        return refusal(installed.request, "PATCH", f"{path}?dryRun=All", change, content_type=merge)

    installed.create(into("a", pod("queued", nodeName="n")))
    installed.create(pod("plain", nodeName="n"))
    installed.create(into("a", pod("waiting")))
    wait_until(lambda: relabel("queued", {LABEL: "b"}), "the policy to take effect")
    for subresource in ("", "status"):
        for name, value in (("queued", "b"), ("queued", ""), ("queued", None), ("plain", "a")):
            assert "once the pod has a node" in relabel(name, {LABEL: value}, subresource)
        assert not relabel("queued", {"other": "x"}, subresource)
        assert not relabel("waiting", {LABEL: "b"}, subresource)
    assert "once the pod has a node" in relabel("queued", None)
    assert not refusal(installed.bind, "waiting", "n")
    assert not refusal(installed.delete, "pods", "queued")


def test_a_second_release_shares_the_definition(installed):
    values = {"config": {"profiles": [{"schedulerName": "other"}]}, "queues": {"status": False}}
    target = f"--kubeconfig={installed.kubeconfig}", "--namespace=default"
    helm("install", "other", CHART, *target, values=values)
    assert "queues/status" not in str(installed.get("clusterroles", "other-berth")["rules"])
    assert "queues/status" in str(installed.get("clusterroles", "berth")["rules"])
