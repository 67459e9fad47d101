"""The simulated nodes' metrics API, read by the real kubectl through the real API server."""

import http.client
import ssl
import subprocess
import time
from contextlib import closing

import pytest

from e2e.support.api import RequestError, wait_until
from e2e.support.usage import METRICS, USE, measured_cluster, set_use
from scheduler.model.usage import Reading
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.client import Client
from scheduler.sandbox.metrics_api import Meters
from scheduler.sandbox.metrics_server import serving_metrics


@pytest.fixture(scope="module")
def api():
    with measured_cluster(nodes=3) as api:
        # The controller waits 5 s before it acts, which the other tests fill.
        api.create({"kind": "Namespace", "metadata": {"name": "brief"}})
        api.delete("namespaces", "brief")
        yield api


def run_pod(api, name, node, use=None, namespace="default", **resources):
    metadata = {"name": name, "namespace": namespace, "labels": {"app": name}}
    metadata["annotations"] = {USE: use} if use else {}
    spec = {
        "nodeName": node,
        "containers": [{"name": "main", "image": "a", "resources": resources}],
    }
    api.create({"kind": "Pod", "metadata": metadata, "spec": spec})
    wait_until(lambda: api.get("pods", name, namespace)["status"]["phase"] == "Running")


def top(api, *words):
    command = [find_binary("kubectl", pinned=True), f"--kubeconfig={api.kubeconfig}"]
    command += [f"--cache-dir={api.plane.directory / 'cache'}", "top", *words, "--no-headers"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.split() for line in done.stdout.splitlines()]


def test_kubectl_top_shows_pods_and_their_sum_on_a_node(api):
    run_pod(api, "web", "simulated-1", "cpu=3,memory=200Mi", limits={"cpu": "500m"})
    half = {"cpu": "2", "memory": "1Gi"}
    run_pod(api, "plain", "simulated-1", requests=half)
    set_use(api, "nodes", "simulated-1", "cpu=100m")
    node = ["simulated-1", "1600m", "20%", "712Mi", "2%"]
    wait_until(lambda: top(api, "node", "simulated-1") == [node])
    assert top(api, "nodes", "-l", "topology.kubernetes.io/zone=zone-a") == [node]
    assert top(api, "pod", "web") == [["web", "500m", "200Mi"]]
    assert top(api, "pods", "-A", "-l", "app in (plain)") == [
        ["default", "plain", "1000m", "512Mi"]
    ]
    assert top(api, "pods", "--field-selector=metadata.name=web") == [["web", "500m", "200Mi"]]
    assert api.request("GET", f"{METRICS}/namespaces/kube-system/pods")["items"] == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("nodes/absent", 404),
        ("namespaces/default/pods/absent", 404),
        ("pods?labelSelector=a%3D%3D%3D", 400),
        ("pods?fieldSelector=spec.nodeName%3Da", 400),
        ("pods?watch=true", 405),
    ],
)
def test_what_cannot_be_answered_is_refused(api, path, status):
    with pytest.raises(RequestError) as refusal:
        api.request("GET", f"{METRICS}/{path}")
    assert refusal.value.status == status


def test_only_the_api_server_may_connect_and_it_applies_rbac(api):
    port = api.get("apiservices", "v1beta1.metrics.k8s.io")["spec"]["service"]["port"]
    for pair in (None, api.plane.issue_client_certificate("someone")):
        context = ssl.create_default_context(cafile=api.plane.aggregation.certificate)
        if pair:
            context.load_cert_chain(*pair)
        with closing(http.client.HTTPSConnection("127.0.0.1", port, context=context)) as direct:
            with pytest.raises((ssl.SSLError, ConnectionError)) as refusal:
                direct.request("GET", f"{METRICS}/nodes")
                direct.getresponse()
            assert not isinstance(refusal.value, ssl.SSLCertVerificationError)
    path = api.path("serviceaccounts", "default", "default", "token")
    token = api.request("POST", path, {"spec": {}})["status"]["token"]
    with (
        closing(Client(api.server, token, api.plane.ca_file)) as nobody,
        pytest.raises(RequestError, match="403"),
    ):
        nobody.request("GET", f"{METRICS}/nodes")


@pytest.mark.newest
def test_an_oom_kill_is_cured_by_a_resize_and_a_lower_limit_is_held_off(api):
    def status():
        return api.get("pods", "leaky")["status"]

    def resize(limit):
        patch = {"spec": {"containers": [{"name": "main", "resources": {"limits": limit}}]}}
        api.patch("pods", "leaky", patch, subresource="resize", kind="strategic-merge")

    def held():
        return [each for each in status()["conditions"] if each["type"] == "PodResizeInProgress"]

    small = {"requests": {"memory": "50Mi"}, "limits": {"memory": "100Mi"}}
    run_pod(api, "leaky", "simulated-2", **small)
    set_use(api, "pods", "leaky", "memory=150Mi")
    wait_until(lambda: status()["containerStatuses"][0]["restartCount"])
    assert status()["containerStatuses"][0]["lastState"]["terminated"]["reason"] == "OOMKilled"
    resize({"memory": "200Mi"})
    wait_until(lambda: status()["containerStatuses"][0]["ready"])
    resize({"memory": "120Mi"})
    assert wait_until(held)[0]["reason"] == "Error"
    assert status()["containerStatuses"][0]["resources"]["limits"] == {"memory": "200Mi"}
    set_use(api, "pods", "leaky", "memory=60Mi")
    wait_until(lambda: not held())
    assert status()["containerStatuses"][0]["resources"]["limits"] == {"memory": "120Mi"}


def test_a_namespace_can_still_be_deleted(api):
    wait_until(lambda: api.find("namespaces", "brief") is None, timeout=40)


def test_any_readings_can_be_served_with_no_simulated_nodes(cluster):
    meters = Meters(lambda: {"a": Reading(time.time(), 15, 1.5, 2048)})
    with serving_metrics(cluster.plane, meters):
        [item] = cluster.request("GET", f"{METRICS}/nodes")["items"]
    assert (item["window"], item["usage"]) == ("15s", {"cpu": "1500000n", "memory": "2048"})
    wait_until(lambda: not cluster.answers(METRICS))
