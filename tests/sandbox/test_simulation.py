import asyncio
import json
import math

import pytest

from scheduler.sandbox.simulation.admission import admit
from scheduler.sandbox.simulation.kubelets import Kubelets
from scheduler.sandbox.simulation.lifecycle import RUN_SECONDS, STOP_SECONDS, Lifecycle
from scheduler.sandbox.simulation.nodes import SIZE, registered, registration, simulated_node
from scheduler.sandbox.simulation.objects import NODES, PODS, read_node, read_pod
from scheduler.sandbox.simulation.pod_status import pod_status


def pod(name="pod", requests=None, *, restart="Always", grace=None, annotations=None, **spec):
    metadata = {"name": name, "namespace": "default", "uid": name, "annotations": annotations or {}}
    if grace is not None:
        metadata |= {
            "deletionTimestamp": "2030-01-01T00:00:00Z",
            "deletionGracePeriodSeconds": grace,
        }
    container = {"name": "main", "image": "app", "resources": {"requests": requests or {}}}
    spec |= {"nodeName": "node", "restartPolicy": restart, "containers": [container]}
    return read_pod(json.dumps({"metadata": metadata, "spec": spec, "status": {}}).encode())


def node(allocatable=None):
    body = {
        "metadata": {"name": "node", "resourceVersion": "1"},
        "status": {"allocatable": allocatable or {}},
    }
    patch = registration(body, 0)
    return read_node(json.dumps({part: body[part] | patch[part] for part in body}).encode())


def started(**fields):
    lifecycle = Lifecycle(pod(**fields), arrived_at=100)
    admit(node().model, [lifecycle])
    return lifecycle, lifecycle.advance(100)


@pytest.mark.parametrize(
    ("allocatable", "requests", "reason"),
    [
        ({"cpu": "2"}, {"cpu": "1"}, None),
        ({"cpu": "2"}, {"cpu": "1001m"}, "OutOfcpu"),
        ({"memory": "1Gi"}, {"memory": "513Mi"}, "OutOfmemory"),
        ({"ephemeral-storage": "1G"}, {"ephemeral-storage": "1G"}, "OutOfephemeral-storage"),
        ({"pods": "1"}, {}, "OutOfpods"),
        ({"example.com/gpu": "1"}, {"example.com/gpu": "1"}, "OutOfexample.com/gpu"),
        ({}, {"example.com/licence": "1"}, None),
    ],
)
def test_the_second_of_two_like_pods(allocatable, requests, reason):
    first, second = (Lifecycle(pod(name, requests), arrived_at=0) for name in "ab")
    admit(node(allocatable).model, [first, second])
    assert first.rejection is None
    assert pod_status(second).get("reason") == reason


@pytest.mark.parametrize(
    ("restart", "annotations", "due"),
    [
        ("Always", {RUN_SECONDS: "1"}, math.inf),
        ("Never", {}, 103),
        ("OnFailure", {RUN_SECONDS: "0.5"}, 100.5),
    ],
)
def test_only_pods_that_run_to_completion_finish(restart, annotations, due):
    lifecycle, wake = started(restart=restart, annotations=annotations)
    assert (pod_status(lifecycle)["phase"], wake) == ("Running", due)
    lifecycle.advance(200)
    assert pod_status(lifecycle)["phase"] == ("Running" if restart == "Always" else "Succeeded")


@pytest.mark.parametrize(
    ("restart", "grace", "annotations", "due", "phase"),
    [
        ("Always", 30, {}, 102, "Succeeded"),
        ("Always", 30, {STOP_SECONDS: "60"}, 131, "Succeeded"),
        ("Never", 30, {}, 102, "Failed"),
        ("Never", 30, {STOP_SECONDS: "10"}, 103, "Succeeded"),
    ],
)
def test_termination(restart, grace, annotations, due, phase):
    lifecycle, _ = started(restart=restart, annotations=annotations)
    lifecycle.pod = pod(restart=restart, annotations=annotations, grace=grace)
    assert (lifecycle.advance(101), lifecycle.is_removable) == (due, False)
    lifecycle.advance(due)
    assert (pod_status(lifecycle)["phase"], lifecycle.is_removable) == (phase, True)


@pytest.mark.parametrize("value", ["", "soon", "5s", "-1", "nan", "inf", "1000001"])
def test_a_wrong_annotation_is_named(value):
    lifecycle, _ = started(annotations={STOP_SECONDS: value})
    status = pod_status(lifecycle)
    assert status["phase"] == "Pending"
    assert STOP_SECONDS in status["containerStatuses"][0]["state"]["waiting"]["message"]


def test_a_pod_deleted_before_it_starts_goes_at_once():
    lifecycle, _ = started(grace=30)
    assert (pod_status(lifecycle)["phase"], lifecycle.is_removable) == ("Failed", True)


def test_a_readiness_gate_holds_back_ready():
    lifecycle, _ = started(readinessGates=[{"conditionType": "example.com/warm"}])
    conditions = {each["type"]: each["status"] for each in pod_status(lifecycle)["conditions"]}
    assert (conditions["ContainersReady"], conditions["Ready"]) == ("True", "False")


def test_the_sandboxs_own_nodes_need_no_registration():
    body = registered(simulated_node(2), 0)
    assert (body["metadata"]["name"], body["status"]["allocatable"]) == ("simulated-2", SIZE)
    assert registration(body, 0) is None


def test_registration_keeps_what_the_user_set():
    labels = {"kubernetes.io/os": "windows"}
    metadata = {"name": "a" * 62 + ".example", "resourceVersion": "7", "labels": labels}
    status = {"capacity": {"cpu": "2"}, "conditions": [{"type": "Ready", "status": "False"}]}
    patch = registration({"metadata": metadata, "status": status}, 0)
    assert patch["status"] == {"capacity": SIZE | {"cpu": "2"}, "allocatable": SIZE | {"cpu": "2"}}
    assert patch["metadata"]["labels"]["kubernetes.io/os"] == "windows"
    assert patch["metadata"]["labels"]["kubernetes.io/hostname"] == "a" * 62
    assert registration(node().body, 0) is None


async def test_a_deletion_missed_before_a_new_list_frees_its_room(monkeypatch):
    phases = asyncio.Queue()

    class Server:
        async def request(self, _method, _path, body, **_):
            patch = json.loads(body)
            phases.put_nowait((patch["metadata"]["uid"], patch["status"]["phase"]))

    async def follow(_client, kind, sink):
        if kind is NODES:
            sink.seen(NODES, node({"cpu": "1"}))
            return
        for name in ("old", "new"):
            sink.listing(PODS)
            sink.seen(PODS, pod(name, {"cpu": "1"}))
            sink.listed(PODS)
            assert await phases.get() == (name, "Running")
        sink.gone(PODS, pod("new"))

    monkeypatch.setattr("scheduler.sandbox.simulation.kubelets.follow", follow)
    await asyncio.wait_for(Kubelets(Server()).run(), 60)
