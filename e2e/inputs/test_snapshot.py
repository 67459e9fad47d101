"""Reading a real cluster, and what a snapshot of it holds."""

import json
import subprocess
import time

import pytest

from e2e.inputs.canaries import CANARY, plant
from e2e.support.api import wait_until
from scheduler.adapters.kube import paging
from scheduler.cli.sources import read_cluster
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import KINDS, POD_GROUP_KINDS, QUEUE_KIND
from scheduler.sandbox.binaries import find_binary
from tests import builders
from tests.support.command_line import berth

CUSTOM = {*POD_GROUP_KINDS.values(), QUEUE_KIND}
BUILT_IN = {name: kind for name, kind in KINDS.items() if name not in CUSTOM}


def read(kubeconfig, namespace=None):
    return read_cluster(None, kubeconfig, None, namespace)


def kubectl(cluster, *words):
    command = [find_binary("kubectl"), "--kubeconfig", cluster.kubeconfig, *words]
    return subprocess.check_output(command, text=True)


def create(cluster, kind, name, namespace=None, api_version=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    head = {"apiVersion": api_version or KINDS[kind].api_version, "kind": kind}
    return cluster.create(head | {"metadata": metadata, **fields})


def test_the_time_is_the_clusters_whatever_the_local_clock_says(cluster, monkeypatch):
    true_time = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: true_time() + 3600)
        snapshot, _ = read(cluster.kubeconfig)
    assert snapshot.taken_at == pytest.approx(time.time(), abs=600)


@pytest.mark.newest
def test_no_canary_reaches_a_snapshot_and_every_source_gives_the_same(cluster, tmp_path):
    planted = plant(cluster)
    assert berth("snapshot", tmp_path / "live", "--kubeconfig", cluster.kubeconfig) == 0
    text = (tmp_path / "live").read_text()
    assert [line for line in text.splitlines() if CANARY in line] == []
    saved = json.loads(text)
    kept = {item["metadata"]["uid"]: item for item in saved["items"]}
    assert {kept[uid]["kind"] for uid in planted} == BUILT_IN.keys()
    # The chart of an earlier test may have left the definition of queues.
    assert (saved["missing"], {*saved["unserved"], QUEUE_KIND}) == ({}, CUSTOM)

    plurals = ",".join(kind.plural for kind in BUILT_IN.values())
    for form in ("json", "yaml"):
        dump = kubectl(cluster, "get", plurals, "-A", "-o", form, "--show-managed-fields")
        assert dump.count(CANARY) > 300
        (tmp_path / "dump").write_text(dump)
        assert berth("snapshot", tmp_path / form, "--from", tmp_path / "dump") == 0
        scrubbed = json.loads((tmp_path / form).read_text())
        again = {item["metadata"]["uid"]: item for item in scrubbed["items"]}
        assert [again[uid] for uid in planted] == [kept[uid] for uid in planted]
        assert scrubbed["missing"] == {}


def test_kubectls_other_dumps(cluster, tmp_path):
    cluster.create(builders.node("n1"))
    cluster.create(builders.pod("web"))
    raw = [kubectl(cluster, "get", "--raw", f"/api/v1/{plural}") for plural in ("nodes", "pods")]
    (tmp_path / "raw").write_text("".join(raw))
    for form in ("json", "yaml"):
        (tmp_path / form).write_text(kubectl(cluster, "cluster-info", "dump", "-A", "-o", form))
    kubectl(cluster, "cluster-info", "dump", "-A", "--output-directory", tmp_path / "folder")
    for name in ("raw", "json", "yaml", "folder"):
        snapshot, _ = read_cluster([tmp_path / name], None, None, None)
        assert (list(snapshot.of("Node")), list(snapshot.of("Pod"))) == (["n1"], ["default/web"])
    for verb in ("get", "describe"):
        (tmp_path / "text").write_text(kubectl(cluster, verb, "pods"))
        with pytest.raises(BerthError, match=f"`kubectl {verb}` prints"):
            read_cluster([tmp_path / "text"], None, None, None)


def test_it_only_gets_and_the_server_picks_the_events_and_leases(cluster, proxy):
    events = {
        "a": ("FailedScheduling", "karpenter"),
        "b": ("FailedScheduling", "default-scheduler"),
        "c": ("TriggeredScaleUp", "cluster-autoscaler"),
        "d": ("Pulled", "kubelet"),
    }
    for name, (reason, source) in events.items():
        about = {"kind": "Pod", "name": "web", "namespace": "default"}
        fields = {"reason": reason, "source": {"component": source}, "involvedObject": about}
        create(cluster, "Event", name, "default", **fields)
    wait_until(lambda: cluster.find("namespaces", "kube-node-lease"))
    create(cluster, "Lease", "n1", "kube-node-lease")
    create(cluster, "Lease", "berth", "default")
    before = time.time()
    snapshot, namespace = read(proxy.kubeconfig)
    assert sorted(snapshot.of("Event")) == ["default/a", "default/c"]
    assert {"default/berth", "kube-node-lease/n1"} & {*snapshot.of("Lease")} == {"default/berth"}
    lease = snapshot.get("Lease", "default/berth")
    assert (lease["kind"], "managedFields" in lease["metadata"]) == ("Lease", False)
    assert (namespace, snapshot.missing) == ("default", {})
    assert before - 1 < snapshot.taken_at < time.time() + 1
    assert {request.method for request in proxy.requests()} == {"GET"}
    assert all("fieldSelector" in request.path for request in proxy.requests("GET", "/events"))


def test_an_expired_list_starts_again_and_a_kind_may_be_unserved(cluster, proxy, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    for number in range(5):
        cluster.create(builders.pod(f"web-{number}"))
    expiry = proxy.answer("GET", "/pods.*continue=", 410)
    proxy.answer("GET", "resource.k8s.io|berth.dev", 404, times=None)
    snapshot, _ = read(proxy.kubeconfig)
    assert (len(expiry.hits), len(snapshot.of("Pod")), snapshot.missing) == (1, 5, {})
    assert snapshot.unserved == {name for name, kind in KINDS.items() if kind.optional}
    proxy.answer("GET", "/nodes", 500)
    with pytest.raises(BerthError, match="failed on GET /api/v1/nodes"):
        read(proxy.kubeconfig)


def test_what_a_user_may_not_list_is_missing(cluster, tmp_path):
    create(cluster, "Namespace", "shop")
    cluster.create(builders.node("n1"))
    for namespace in ("shop", "default"):
        cluster.create(builders.pod("web", namespace=namespace))
    create(cluster, "Lease", "berth", "kube-system")
    user = {"token": cluster.plane.token, "as": "ada"}
    kubeconfig = cluster.plane.write_kubeconfig(tmp_path / "config", user)
    kubectl_config = ["config", "set-context", "--current", "--namespace=shop"]
    subprocess.check_output([find_binary("kubectl"), f"--kubeconfig={kubeconfig}", *kubectl_config])
    with pytest.raises(BerthError, match="grant that user list on pods with a Role in shop"):
        read(kubeconfig)

    for namespace, resource, group in (
        ("shop", "pods", ""),
        ("kube-system", "leases", "coordination.k8s.io"),
    ):
        rbac = "rbac.authorization.k8s.io/v1"
        rules = [{"apiGroups": [group], "resources": [resource], "verbs": ["list"]}]
        create(cluster, "Role", "ada", namespace, rbac, rules=rules)
        subjects, role = [{"kind": "User", "name": "ada"}], {"kind": "Role", "name": "ada"}
        create(cluster, "RoleBinding", "ada", namespace, rbac, subjects=subjects, roleRef=role)
    wait_until(lambda: cluster.allows("ada", "list", "pods", namespace="shop"))
    wait_until(lambda: cluster.allows("ada", "list", resource, namespace=namespace, group=group))
    snapshot, namespace = read(kubeconfig)
    assert (namespace, list(snapshot.of("Pod"))) == ("shop", ["shop/web"])
    assert "kube-system/berth" in snapshot.of("Lease")
    assert snapshot.missing.keys() == KINDS.keys() - snapshot.unserved
    assert [snapshot.missing[kind] for kind in ("Pod", "Lease", "Node")] == [
        "you may list them only in shop",
        "you may list them only in kube-system",
        "you may not list them",
    ]
    assert read(kubeconfig, "default")[0].missing["Pod"] == "you may not list them"
