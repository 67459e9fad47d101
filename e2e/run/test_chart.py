"""What only an API server can say about the chart and the manifests."""

import random
import re
import shutil
import ssl
import subprocess
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPSConnection

import pytest
import yaml

from e2e.support import chart
from e2e.support.api import wait_until
from e2e.support.berth import run_berth, running
from e2e.support.containers import local_command, token_of
from e2e.support.extender import EXAMPLES, exchange
from e2e.support.pods import wait_for_node, wait_for_refusal
from release.helm import NAMESPACE, ROOT, HelmError
from scheduler.sandbox.binaries import find_binary
from tests.builders import HOSTNAME, enabling, node, pod


def template_of(cluster):
    return cluster.get("deployments", "berth", NAMESPACE)["spec"]["template"]


def test_the_manifests_run_and_a_changed_configuration_rolls_out(cluster, tmp_path):
    def apply(folder):
        kubectl = [find_binary("kubectl", pinned=True), f"--kubeconfig={cluster.kubeconfig}"]
        done = subprocess.run([*kubectl, "apply", "-k", folder], capture_output=True, check=False)
        assert (done.returncode, done.stderr) == (0, b"")  # Pod Security would warn there
        return template_of(cluster)

    before = apply(ROOT / "manifests")
    cluster.create(node("a"))
    cluster.create(pod("web"))
    with running(local_command(cluster, cluster.get("deployments", "berth", NAMESPACE), tmp_path)):
        wait_for_node(cluster, "web")
    edited = shutil.copytree(ROOT / "manifests", tmp_path / "manifests")
    with (edited / "config.yaml").open("a") as config:
        config.write("parallelism: 2\n")
    assert apply(edited) != before


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"replica": 3}, "replica"),
        ({"routing": {"enabled": True, "method": "policy"}}, "this cluster does not serve"),
        ({"metrics": {"enabled": True, "alerts": True}}, "serves no PrometheusRule"),
        ({"tls": {"existingSecret": "absent"}}, "no Secret absent"),
        ({"extenderSecrets": ["absent"]}, "extenderSecrets: there is no Secret absent"),
        ({"priorityClassName": "absent"}, "no PriorityClass absent"),
        ({"plugins": {"configMap": "absent", "load": ["a.py"]}}, "no ConfigMap absent"),
    ],
)
def test_wrong_values_change_nothing(cluster, values, reason):
    with pytest.raises(HelmError, match=reason):
        chart.install(cluster.kubeconfig, values)
    assert not cluster.find("namespaces", NAMESPACE)
    assert not cluster.find("clusterroles", "berth")


def test_the_lease_changes_only_while_no_pod_runs(cluster):
    renamed = {"config": {"profiles": [{"schedulerName": "batch"}]}}
    chart.install(cluster.kubeconfig, {})
    with pytest.raises(HelmError, match="from kube-system/berth to kube-system/berth-batch"):
        chart.install(cluster.kubeconfig, renamed)
    cluster.patch("deployments", "berth", {"spec": {"replicas": 0}}, NAMESPACE)
    chart.install(cluster.kubeconfig, renamed)
    assert cluster.get("deployments", "berth", NAMESPACE)["spec"]["replicas"] == 2


def test_dropping_a_name_is_warned_of(cluster):
    both = {"config": {"profiles": [{"schedulerName": name} for name in ("berth", "batch")]}}
    assert "WARNING" not in chart.install(cluster.kubeconfig, both)
    notes = chart.install(cluster.kubeconfig, {"replicas": 2})
    assert re.findall(r"nothing serves the schedulerName (\w+)", notes) == ["batch"]


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({}, "berth"),
        ({"metrics": {"enabled": True}}, "berth"),
        ({"mode": "extender"}, "berth"),
        ({"rollback": True}, "berth"),
        ({"rollback": True, "metrics": {"enabled": True}}, "berth"),
        ({"routing": {"enabled": True}}, "berth-webhook"),
    ],
)
def test_the_probes_pass_as_a_kubelet_would_make_them(cluster, tmp_path, values, name):
    chart.install(cluster.kubeconfig, values)
    deployment = cluster.get("deployments", name, NAMESPACE)
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    address = f"127.0.{random.randint(1, 254)}.{random.randint(1, 254)}"

    def passes(kind):
        probe = container[f"{kind}Probe"]["httpGet"]
        unverified = partial(HTTPSConnection, context=ssl._create_unverified_context())
        connect = unverified if probe["scheme"] == "HTTPS" else HTTPConnection
        with suppress(OSError), closing(connect(address, ports[probe["port"]])) as link:
            return exchange(link, probe["path"])[0] == 200

    with running(local_command(cluster, deployment, tmp_path, address=address), checks_exit=False):
        wait_until(lambda: all(map(passes, ("startup", "liveness", "readiness"))))


def test_a_users_config_map_is_checked_loaded_and_followed(cluster):
    source = (EXAMPLES / "team_cap.py").read_text()
    cluster.create({"kind": "Namespace", "metadata": {"name": NAMESPACE}})
    metadata = {"name": "rules", "namespace": NAMESPACE}
    cluster.create({"kind": "ConfigMap", "metadata": metadata, "data": {"cap.py": source}})
    with pytest.raises(HelmError, match=r"caps\.py is in neither"):
        chart.install(cluster.kubeconfig, {"plugins": {"configMap": "rules", "load": ["caps.py"]}})

    values = {"plugins": {"configMap": "rules", "load": ["cap.py"]}}
    cluster.create(node("a"))
    cluster.create(pod("old", labels={"team": "red"}, nodeName="a"))
    cluster.create(pod("new", labels={"team": "red"}))
    with run_berth(cluster, enabling("TeamCap", limit=1), values=values):
        wait_for_refusal(cluster, "new", "team's limit")
    before = template_of(cluster)
    chart.install(cluster.kubeconfig, {}, "--reuse-values")
    assert template_of(cluster) == before
    cluster.patch("configmaps", "rules", {"data": {"cap.py": f"{source}\n"}}, NAMESPACE)
    chart.install(cluster.kubeconfig, {}, "--reuse-values")
    assert template_of(cluster) != before


def test_a_rollback_drops_berths_plugins_and_keeps_every_name_and_the_pool(cluster, tmp_path):
    config = yaml.safe_load((EXAMPLES / "all.yaml").read_text())
    [profile] = config["profiles"]
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["pool"]}]}
    pool = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    profile["pluginConfig"].append({"name": "NodeAffinity", "args": {"addedAffinity": pool}})
    profile["plugins"]["multiPoint"]["enabled"] += [
        {"name": "DaemonSetHeadroom"},
        {"name": "DynamicResources"},
    ]
    config["profiles"].append(profile | {"schedulerName": "batch"})
    files = {
        each.name: each.read_text() for each in EXAMPLES.glob("*.py") if "test" not in each.stem
    }
    chart.install(cluster.kubeconfig, {"config": config, "plugins": {"files": files}})

    notes = chart.install(cluster.kubeconfig, {"rollback": True}, "--reuse-values")
    assert "no longer apply: Gangs, Reservations, Queues, Locality, TeamCap" in notes
    for each in (node("large", "64"), node("pool"), pod("a"), pod("b", schedulerName="batch")):
        cluster.create(each)
    command = local_command(cluster, cluster.get("deployments", "berth", NAMESPACE), tmp_path)
    with running(command, checks_exit=False) as upstream:
        assert [wait_for_node(cluster, name) for name in "ab"] == ["pool", "pool"]
        assert cluster.get("leases", "berth", "kube-system")["spec"]["holderIdentity"]
    assert "forbidden" not in upstream.log


def test_the_lease_and_binds_get_kube_schedulers_priority_levels(cluster):
    chart.install(cluster.kubeconfig, {})
    headers = {"Authorization": f"Bearer {token_of(cluster, 'berth')}"}
    names = {
        p["metadata"]["uid"]: p["metadata"]["name"]
        for p in cluster.list("PriorityLevelConfiguration")
    }
    tls = ssl.create_default_context(cafile=cluster.plane.ca_file)

    def level_of(method, path):
        with closing(HTTPSConnection(cluster.server.removeprefix("https://"), context=tls)) as link:
            link.request(method, path, "{}", headers)
            return names[link.getresponse().headers["X-Kubernetes-PF-PriorityLevel-UID"]]

    lease, bind = (
        cluster.path("leases", "berth", "kube-system"),
        cluster.path("pods", "a", "default", "binding"),
    )
    wait_until(
        lambda: (
            (level_of("PUT", lease), level_of("POST", bind)) == ("leader-election", "workload-high")
        )
    )
