"""Fair shares and reclaim on a real cluster."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from e2e.support.api import Api, wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import wait_for_event, wait_for_node, wait_for_refusal
from e2e.support.queues import define_queues
from scheduler.model.kinds import QUEUE
from scheduler.sandbox.control_plane import ControlPlane
from tests.builders import configuration, node, pod
from tests.queue_builders import LABEL, into, queued, real_queue

BACKLOG, SPARE, LATECOMERS, NEXT_BINDS = 5000, 600, 10, 100
# Binds that are under way when the pods arrive count too, and on a busy machine they are many.
THROTTLED = configuration(clientConnection={"qps": 25, "burst": 25})


@pytest.fixture
def cluster(cluster):
    define_queues(cluster)
    return cluster


@pytest.fixture
def own_cluster():
    """To start one is quicker than to delete thousands of pods."""
    with ControlPlane(None, controllers=False, pinned=True) as plane, closing(Api(plane)) as api:
        define_queues(api)
        yield api


def create_all(cluster, objects, workers=8):
    """They are of one kind and namespace."""
    kind, namespace = objects[0]["kind"], objects[0]["metadata"].get("namespace")
    path = QUEUE.path if kind == "Queue" else cluster.path(kind, namespace=namespace)

    def create_some(some):
        with closing(Api(cluster.plane)) as api:
            return [api.request("POST", path, each) for each in some]

    with ThreadPoolExecutor(workers) as pool:
        made = pool.map(create_some, [objects[n::workers] for n in range(workers)])
    return [each for some in made for each in some]


def bound(cluster, namespace=None):
    return [
        each["metadata"]
        for each in cluster.list("pods", namespace, fieldSelector="spec.nodeName!=")
    ]


def running_by_queue(cluster):
    return Counter(meta["labels"][LABEL] for meta in bound(cluster))


def test_saturated_queues_settle_at_their_weights_from_any_start(cluster):
    weights = {"a": 1, "b": 2, "c": 3}
    create_all(cluster, [node(f"n{n}", "10") for n in range(6)])
    create_all(cluster, [real_queue(name, weight=weight) for name, weight in weights.items()])
    create_all(cluster, queued("a", 100))

    def is_full():
        return running_by_queue(cluster).total() == 60

    with run_berth(cluster):
        wait_until(is_full)
        first_pods = bound(cluster)
        create_all(cluster, queued("b", 60) + queued("c", 60))
        for name in ("b-59", "c-59"):
            wait_for_refusal(cluster, name)
        assert running_by_queue(cluster) == {"a": 60}, "a weight alone evicts nobody"
        for meta in first_pods:
            cluster.delete("pods", meta["name"])
        wait_until(is_full)
        shares = running_by_queue(cluster)
    assert all(abs(shares[name] - 10 * weight) <= 1 for name, weight in weights.items()), shares


def test_a_guarantee_is_taken_back_and_a_cap_asks_for_no_node(cluster):
    cluster.create(node("n", "4"))
    create_all(cluster, [real_queue("a", guaranteed={"cpu": 2}, max={"cpu": 2}), real_queue("b")])
    borrowers = [("large", "2"), ("small-1", "1"), ("small-2", "1")]
    with run_berth(cluster):
        for name, cpu in borrowers:
            cluster.create(into("b", pod(name, cpu)))
            wait_for_node(cluster, name)
        cluster.create(into("a", pod("owner", "2")))
        wait_for_event(cluster, "large", "Preempted")
        cluster.delete("pods", "large")
        cluster.create(into("b", pod("replacement", "2")))
        assert wait_for_node(cluster, "owner") == "n"
        cluster.create(into("a", pod("beyond")))
        assert wait_for_refusal(cluster, "beyond", "held by queue a")["reason"] == "WaitingForQueue"
        assert wait_for_refusal(cluster, "replacement")["reason"] == "Unschedulable"
        staying = {meta["name"] for meta in bound(cluster) if "deletionTimestamp" not in meta}
    assert staying == {"owner", "small-1", "small-2"}


def test_ten_pods_behind_five_thousand_are_among_the_next_hundred_binds(own_cluster):
    """By queues, and then by turns. The rate limit keeps the backlog from draining meanwhile."""
    cluster = own_cluster
    create_all(cluster, [node(f"n{n}", "100") for n in range(60)])
    for name in ("big", "small", "late"):
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    create_all(cluster, [real_queue("big"), real_queue("small")])
    create_all(cluster, pods_of("big", BACKLOG + SPARE))
    assert binds_until_served(cluster, "small", {}) <= NEXT_BINDS
    cluster.request("DELETE", QUEUE.path)
    assert binds_until_served(cluster, "late", {"preset": "borg"}) <= NEXT_BINDS


def pods_of(tenant, count):
    return [into(tenant, pod(f"p{n}", "10m", namespace=tenant)) for n in range(count)]


def binds_until_served(cluster, tenant, values):
    """From the arrival of the tenant's pods. A bound pod's version dates its bind."""

    def version(meta):
        return int(meta["resourceVersion"])

    with run_berth(cluster, THROTTLED, values=values):
        arrived = create_all(cluster, pods_of(tenant, LATECOMERS), LATECOMERS)
        wait_until(lambda: len(bound(cluster, tenant)) == LATECOMERS)
    since = max(version(each["metadata"]) for each in arrived)
    ahead = sum(version(meta) < since for meta in bound(cluster, "big"))
    assert ahead <= SPARE, "the backlog had shrunk too far"
    until = max(map(version, bound(cluster, tenant)))
    return sum(since < version(meta) <= until for meta in bound(cluster))
