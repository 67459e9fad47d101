"""`berth run` calling extenders, held against the real kube-scheduler calling the same ones."""

import base64
import json
import re
import threading
import uuid
from contextlib import closing

import pytest

from e2e.support.api import Api, wait_until
from e2e.support.berth import run_berth
from e2e.support.extender import run_kube_scheduler
from e2e.support.pods import condition, node_of, wait_for_node, wait_for_refusal
from e2e.support.vendor import Vendor, offered, passing, status
from release.helm import NAMESPACE
from scheduler.sandbox.certificates import Authority
from tests.builders import HOSTNAME, configuration, node, pod, priority_class

GPU, DISK = "example.com/gpu", "example.com/disk"
VERBS = {f"{verb}Verb": verb for verb in ("filter", "prioritize", "preempt", "bind")}
_VOLATILE = re.compile(r'"(uid|UID|PodUID|resourceVersion|creationTimestamp|time)": "[^"]*"')


@pytest.fixture
def as_vendor(cluster):
    """Runs a method of `Api` from an extender's threads."""
    lock = threading.Lock()

    def call(method, *arguments):
        with lock:
            return method(api, *arguments)

    with closing(Api(cluster.plane)) as api:
        yield call


def name_in(request):
    return request.get("PodName") or request["Pod"]["metadata"]["name"]


def managing(resource, *, ignored=True):
    return {"managedResources": [{"name": resource, "ignoredByScheduler": ignored}]}


def gpu_pod(name, cpu="10m", extra=None, **spec):
    return pod(name, cpu, extra={GPU: "1", **(extra or {})}, **spec)


def on(name):
    return {"nodeSelector": {HOSTNAME: name}}


def preferring(name):
    """That is worth 200 points."""
    wish = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [name]}]}
    terms = [{"weight": 1, "preference": wish}]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}


def gpu_answers(as_vendor):
    def screen(request):
        refusal = {
            "FailedNodes": {"a": "no memory", "b": "no memory"},
            "FailedAndUnresolvableNodes": {"b": "no GPU", "c": "no GPU"},
        }
        special = {"filtered": passing(request, "b"), "refused": refusal, "failing": {"Error": "x"}}
        return special.get(name_in(request), passing(request, "ab"))

    def score(request):
        points = {"outscored": [4, 3], "preferred": [6]}[name_in(request)]
        return [{"host": "a", "score": each} for each in points]

    def approve(request):
        if whole := request["NodeNameToVictims"]:
            pods = [{"UID": each["metadata"]["uid"]} for each in whole["b"]["Pods"]]
        else:
            pods = request["NodeNameToMetaVictims"]["b"]["Pods"]
        return {"NodeNameToMetaVictims": {"b": {"Pods": pods}}}

    def bind(request):
        if name_in(request) == "unbindable":
            return {"Error": "x"}
        as_vendor(Api.bind, name_in(request), request["Node"])
        return {}

    verbs = {"filter": screen, "prioritize": score, "preempt": approve, "bind": bind}
    return {f"/gpu/{verb}": answer for verb, answer in verbs.items()}


def play(cluster, vendor):
    """What becomes of each pod, and the first request of each kind about it."""

    def outcome(name):
        found = cluster.get("pods", name)
        if place := found["spec"].get("nodeName") or found["status"].get("nominatedNodeName"):
            return place
        refusal = condition(found, "PodScheduled") or {}
        is_verdict = refusal.get("reason") == "Unschedulable"
        return refusal["message"].split(".")[0] if is_verdict else refusal.get("reason")

    outcomes = {}
    for each in (
        pod("plain", **on("c")),
        gpu_pod("filtered", extra={DISK: "1"}),
        gpu_pod("short", extra={DISK: "2"}),
        gpu_pod("outscored", affinity=preferring("b")),
        gpu_pod("preferred", affinity=preferring("b")),
        gpu_pod("refused"),
        gpu_pod("failing", **on("a")),
        gpu_pod("unbindable", **on("a")),
        pod("cheap", "3", nodeName="a"),
        pod("dear", "3", nodeName="b", priorityClassName="middle"),
        gpu_pod("urgent", "3", priorityClassName="high"),
    ):
        name = cluster.create(each)["metadata"]["name"]
        outcomes[name] = wait_until(lambda name=name: outcome(name), name)
    wait_until(lambda: "deletionTimestamp" in cluster.get("pods", "dear")["metadata"])
    requests = {}
    for call in vendor.calls:
        requests.setdefault((call.pod, call.path), comparable(call))
    return outcomes, requests


def comparable(call):
    """Without the order of the nodes, or what differs between two creations of a pod."""
    body = call.body
    if body.get("NodeNames"):
        body["NodeNames"].sort()
    if body.get("Nodes"):
        body["Nodes"]["items"].sort(key=lambda each: each["metadata"]["name"])
    return call.headers["Content-Type"], json.loads(_VOLATILE.sub(r'"\1": ""', json.dumps(body)))


def mount_client_files(cluster, authority):
    """Returns their tlsConfig on this machine, and in the chart's pod."""
    certificate, key = authority.issue("client", "scheduler")
    files = {"caFile": authority.certificate, "certFile": certificate, "keyFile": key}
    data = {path.name: base64.b64encode(path.read_bytes()).decode() for path in files.values()}
    cluster.create({"kind": "Namespace", "metadata": {"name": NAMESPACE}})
    metadata = {"name": "gpu", "namespace": NAMESPACE}
    cluster.create({"kind": "Secret", "metadata": metadata, "data": data})
    return (
        {field: str(path) for field, path in files.items()},
        {field: f"/etc/berth/extenders/gpu/{path.name}" for field, path in files.items()},
    )


@pytest.mark.newest
@pytest.mark.parametrize(
    ("fields", "after_a_failure"),
    [({"nodeCacheCapable": True}, "SchedulerError"), ({"ignorable": True}, "a")],
    ids=["names", "whole-objects-and-ignorable"],
)
def test_both_schedulers_send_the_same_and_reach_the_same(
    cluster, as_vendor, tmp_path, fields, after_a_failure
):
    for each in (priority_class("middle", 10), priority_class("high", 100)):
        cluster.create(each)
    for name, cpu in {"a": "4", "b": "4", "c": "2"}.items():
        cluster.create(node(name, cpu, extra={DISK: "1"}))
    authority = Authority(tmp_path / "ca.crt")
    local_files, mounted_files = mount_client_files(cluster, authority)

    def config(files):
        disk = {"urlPrefix": f"{vendor.url}/disk", "filterVerb": "filter", "ignorable": True}
        disk |= {"nodeCacheCapable": True, **managing(DISK, ignored=False)}
        gpu = {"urlPrefix": f"{vendor.url}/gpu/", **VERBS, "weight": 3, **managing(GPU), **fields}
        return configuration(extenders=[each | {"tlsConfig": files} for each in (disk, gpu)])

    with Vendor(gpu_answers(as_vendor) | {"/disk/filter": status(500)}, authority) as vendor:
        connection = {"kubeconfig": str(cluster.kubeconfig)}
        alone = {"leaderElection": {"leaderElect": False}, "clientConnection": connection}
        with run_kube_scheduler(config(local_files) | alone):
            their_outcomes, their_requests = play(cluster, vendor)
        cluster.request("DELETE", cluster.path("pods", "", "default"), {"gracePeriodSeconds": 0})
        vendor.calls.clear()
        with run_berth(cluster, config(mounted_files), values={"extenderSecrets": ["gpu"]}):
            outcomes, requests = play(cluster, vendor)

    assert outcomes == their_outcomes
    assert outcomes == {
        "plain": "c",
        "filtered": "b",
        "short": "0/3 nodes are available: 3 Insufficient example",
        "outscored": "a",
        "preferred": "b",
        "refused": "0/3 nodes are available: 1 no memory, 2 no GPU",
        "failing": after_a_failure,
        "unbindable": after_a_failure,
        "cheap": "a",
        "dear": "b",
        "urgent": "b",
    }
    assert list(requests) == list(their_requests)
    for about, request in requests.items():
        assert request == their_requests[about], about


def test_an_extender_that_fails_holds_up_only_its_own_pods(cluster):
    cluster.create(node("a"))
    names = {"stuck": "1h", "silent": "200ms", "garbled": "1h"}
    with Vendor() as vendor:
        vendor.answers = {"/stuck": vendor.never, "/silent": vendor.never, "/garbled": b"<html>"}
        extenders = [
            {"urlPrefix": vendor.url, "filterVerb": name, "httpTimeout": timeout}
            | managing(f"example.com/{name}")
            for name, timeout in names.items()
        ]
        with run_berth(cluster, configuration(extenders=extenders)):
            for name in names:
                cluster.create(pod(name, extra={f"example.com/{name}": "1"}))
            wait_until(lambda: any(call.pod == "stuck" for call in vendor.calls))
            cluster.create(pod("plain"))
            wait_for_node(cluster, "plain")
            for name, cause in (("silent", "no reply in 0.2 s"), ("garbled", "reply is not JSON")):
                refusal = wait_for_refusal(cluster, name, cause)
                assert refusal["reason"] == "SchedulerError"
                assert f"the extender {vendor.url} failed to filter" in refusal["message"]
            assert not any(node_of(cluster, name) for name in names)


def test_extenders_that_keep_their_state_in_annotations(cluster, as_vendor):
    def annotate(request, key):
        change = {"metadata": {"annotations": {key: str(uuid.uuid4())}}}
        as_vendor(Api.patch, "pods", name_in(request), change)

    def screen(request):
        annotate(request, "filtered")
        nodes = request["Nodes"]["items"]
        is_ready = all("annotations" in each["metadata"] for each in nodes)
        return passing(request, offered(request) if is_ready else ())

    def bind(request):
        annotate(request, "bound")
        as_vendor(Api.bind, name_in(request), request["Node"])
        return {}

    cluster.create(node("a"))
    with Vendor({"/filter": screen, "/bind": bind}) as vendor:
        filtering = {"urlPrefix": vendor.url, "filterVerb": "filter"}
        extenders = [filtering | managing(DISK), filtering | managing(GPU) | {"bindVerb": "bind"}]
        with run_berth(cluster, configuration(extenders=extenders)):
            for each in (gpu_pod("gpu"), pod("disk", extra={DISK: "1"})):
                name = cluster.create(each)["metadata"]["name"]
                wait_for_refusal(cluster, name, f"1 node(s) were left out by {vendor.url}")
            cluster.patch("nodes", "a", {"metadata": {"annotations": {"devices": "ready"}}})
            assert [wait_for_node(cluster, name) for name in ("gpu", "disk")] == ["a", "a"]
    assert [call.pod for call in vendor.calls if call.path == "/bind"] == ["gpu"]
