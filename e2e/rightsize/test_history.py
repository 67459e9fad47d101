"""`berth rightsize` with a real Prometheus and API server, and its patches with real kubectl."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

from e2e.support.prometheus import container_series, run_prometheus
from scheduler.cli import rightsize_running
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.control_plane import free_ports
from tests.builders import node
from tests.support.command_line import berth
from tests.support.workloads_to_size import MI, container, limit_range, replica, workload

DAY = 86_400
ALWAYS = {"restartPolicy": "Always"}
INITS = [container("first"), container("proxy", **ALWAYS), container("quiet", **ALWAYS)]
WEB = workload("Deployment", "web")
DB = workload("StatefulSet", "db", container("idle"), container(), initContainers=INITS)
RANGED = workload("Deployment", "ranged", container(cpu=("10m", None)), namespace="shop")
OTHERS = [workload("Deployment", name) for name in ("scaled", "young")]
OTHERS += [workload("DaemonSet", "agent"), workload("CronJob", "report")]
SIZED = {"requests": {"cpu": "250m", "memory": "500Mi"}, "limits": {"memory": "800Mi"}}


@pytest.fixture(scope="module")
def prometheus():
    now = time.time() // 60 * 60

    def used(pod, name="main", days=(2.2, 0), memory=500, namespace="default"):
        times = np.arange(now - days[0] * DAY, now - days[1] * DAY + 1, 120)
        return container_series(namespace, pod, name, times, 0.2495, memory * MI)

    history = [
        *used("web-5c8b6-zzzzz", days=(6, 5.9), memory=1000),
        *used("web-7d9fb-bbbb0", days=(7.1, 0)),
        *used("db-0"),
        *used("db-0", "proxy"),
        *used("agent-bbbbb"),
        *used("report-29000000-bbbbb", days=(3, 2.9)),
        *used("report-29001440-ccccc", days=(1.3, 1.2)),
        *used("scaled-7d9fb-bbbbb"),
        *used("young-7d9fb-bbbbb", days=(0.13, 0)),
        *used("ranged-7d9fb-bbbbb", namespace="shop"),
    ]
    with run_prometheus(history=history) as query:
        yield query.url


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


@pytest.fixture
def rightsize(cluster, prometheus, capsys):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}
    autoscaler = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    autoscaler |= {"metadata": {"name": "by-cpu"}}
    autoscaler |= {"spec": {"scaleTargetRef": target, "maxReplicas": 3}}
    pods = [replica(WEB, f"bbbb{n}", nodeName=f"n{n // 2}") for n in range(6)]
    ranges = limit_range("shop", default={"cpu": "100m"}, maxLimitRequestRatio={"memory": "1.25"})
    objects = [namespace("shop"), namespace("new"), workload("Deployment", "new", namespace="new")]
    objects += [*(node(f"n{n}") for n in range(4)), WEB, DB, RANGED, *OTHERS, *pods, ranges]
    for each in (*objects, autoscaler):
        cluster.create(each)
    for n in range(4):
        cluster.patch("nodes", f"n{n}", {"spec": {"taints": None}})

    def run(*flags, code=0, url=prometheus, kubeconfig=cluster.kubeconfig):
        source = ["--prometheus", url] if url else []
        status = berth("rightsize", "--kubeconfig", kubeconfig, *source, *flags)
        out, err = capsys.readouterr()
        assert status == code, err
        assert not (code and out)
        return err if code else json.loads(out) if "json" in flags else out

    yield run
    cluster.delete("horizontalpodautoscalers", "by-cpu")


def test_the_report(rightsize, monkeypatch):
    report = rightsize("deploy/web", "-o", "json")
    (web,) = report["workloads"]
    memory = web["containers"][0]["memory"]
    assert memory["present"] == {"request": 2048 * MI, "limit": 4096 * MI}
    assert memory["evidence"]["peak"] == 1000 * MI  # of a pod that is gone
    assert 500 * MI <= memory["recommended"]["request"] <= 525 * MI
    assert memory["recommended"]["limit"] == 1200 * MI
    assert memory["confidence"] == "high"
    assert report["saving"] == {"nodes": 4, "neededNow": 3, "neededAfter": 1, "saved": 2}

    table = rightsize()
    assert "need 3 with their present requests and 1 with these: 2 saved" in table
    assert "deployment/young: no recommendation for main: too little history: 3 h" in table
    assert "deployment/scaled: no patch: the HorizontalPodAutoscaler by-cpu manages it" in table

    monkeypatch.setattr(rightsize_running, "COUNTING_SECONDS", -1)
    assert "The nodes saved were not counted: it takes over" in rightsize("deploy/web")


def test_the_patches_apply_and_leave_nothing_to_change(rightsize, cluster):
    script = rightsize("-A", "-o", "patches")
    path = f"{find_binary('kubectl', pinned=True).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig)}
    subprocess.run(["sh", "-e"], input=script, text=True, env=environment, check=True)

    def spec(kind, name, namespace="default"):
        own = cluster.get(kind, name, namespace)["spec"]
        return own.get("jobTemplate", {"spec": own})["spec"]["template"]["spec"]

    def resources(containers):
        return [(each["name"], each["resources"]) for each in containers]

    old, db = container()["resources"], spec("StatefulSet", "db")
    assert resources(db["containers"]) == [("idle", old), ("main", SIZED)]
    assert resources(db["initContainers"]) == [("first", old), ("proxy", SIZED), ("quiet", old)]
    for kind, name in (("DaemonSet", "agent"), ("CronJob", "report")):
        assert resources(spec(kind, name)["containers"]) == [("main", SIZED)]
    for name in ("scaled", "young"):
        assert resources(spec("Deployment", name)["containers"]) == [("main", old)]
    admitted = cluster.create(replica(RANGED, "ccccc", **spec("Deployment", "ranged", "shop")))
    assert admitted["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "250m", "memory": "640Mi"},
        "limits": {"cpu": "400m", "memory": "800Mi"},
    }
    assert "kubectl" not in rightsize("-n", "shop", "-o", "patches")


def test_a_source_with_nothing_to_say_is_an_error(rightsize):
    closed = f"127.0.0.1:{free_ports(1)[0]}"
    assert closed in rightsize(url=f"http://{closed}", code=1)
    assert "has no history" in rightsize("-n", "new", code=1)
    assert "no workloads in the namespace typo" in rightsize("-n", "typo", code=1)
    assert "--sample 30m" in rightsize(url=None, code=2)


def test_with_rights_in_one_namespace_and_none_on_autoscalers(rightsize, cluster, tmp_path):
    rbac, named = {"apiVersion": "rbac.authorization.k8s.io/v1"}, {"metadata": {"name": "dev"}}
    rules = [{"apiGroups": ["", "apps", "batch"], "resources": ["*"], "verbs": ["list"]}]
    binding = {"roleRef": {"kind": "Role", "name": "dev"}}
    binding |= {"subjects": [{"kind": "ServiceAccount", "name": "dev", "namespace": "default"}]}
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", **named})
    cluster.create({**rbac, "kind": "Role", **named, "rules": rules})
    cluster.create({**rbac, "kind": "RoleBinding", **named, **binding})
    path = cluster.path("serviceaccounts", "dev", "default", "token")
    token = cluster.request("POST", path, {"spec": {}})["status"]["token"]
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(cluster.kubeconfig.read_text().replace(cluster.plane.token, token))

    report = rightsize("deployment", "web", "-o", "json", kubeconfig=kubeconfig)
    (web,) = report["workloads"]
    assert web["containers"][0]["cpu"]["recommended"] == {"request": 250, "limit": None}
    assert web["whyNoPatch"] == "you may not list horizontalpodautoscalers"
    assert report["saving"] is None
    assert "it needs all nodes, and you may not list them" in report["caveats"][0]
    assert "pods are missing" in rightsize("-A", kubeconfig=kubeconfig, code=1)
