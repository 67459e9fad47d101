"""Berth in kube-scheduler's place, with its user and its Lease."""

import shutil
from collections import Counter

import yaml

from e2e.support.api import wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.pods import wait_for_event, wait_for_node
from e2e.support.queues import undefine_queues
from release.helm import ROOT
from scheduler.sandbox.binaries import find_binary
from tests.builders import node, pod, priority_class

EXAMPLE = ROOT / "examples" / "static-pod"
STATIC_POD = yaml.safe_load((EXAMPLE / "berth.yaml").read_text())
DEFAULT = {"schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 0}


def commands(cluster, folder):
    """kube-scheduler's and the static pod's, with `folder` as /etc/kubernetes."""
    certificate, key = cluster.plane.issue_client_certificate("system:kube-scheduler")
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    kubeconfig = cluster.plane.write_kubeconfig(folder / "scheduler.conf", user)
    shutil.copytree(EXAMPLE, folder / "berth")
    arguments = STATIC_POD["spec"]["containers"][0]["args"]
    arguments = [
        a.replace("/etc/kubernetes", str(folder)).replace(":10265", ":0") for a in arguments
    ]
    upstream = [find_binary("kube-scheduler", pinned=True), f"--kubeconfig={kubeconfig}"]
    return [*upstream, "--secure-port=0"], [*BERTH, *arguments]


def test_the_api_server_takes_the_manifest(cluster):
    assert cluster.create(STATIC_POD)["spec"]["hostNetwork"]


def test_kube_schedulers_user_can_bind_and_preempt(cluster, tmp_path):
    undefine_queues(cluster)  # which that user may not read
    for each in (priority_class("high", 9), node("a", "1"), pod("low", **DEFAULT)):
        cluster.create(each)
    with running(commands(cluster, tmp_path)[1], "Scheduling for") as berth:
        wait_for_node(cluster, "low")
        cluster.create(pod("urgent", priorityClassName="high", **DEFAULT))
        wait_for_event(cluster, "urgent", "Scheduled")
        wait_for_event(cluster, "low", "Preempted")
    assert "WARNING" not in berth.log


def test_a_backlog_that_just_fits_goes_to_berth_and_back(cluster, tmp_path):
    upstream, berth = commands(cluster, tmp_path)
    with (tmp_path / "berth" / "config.yaml").open("a") as config:
        config.write("clientConnection: {qps: 100, burst: 5}\n")
    upstream += ["--kube-api-qps=20", "--kube-api-burst=20"]
    for n in range(10):
        cluster.create(node(f"n{n}", "30"))
    for n in range(300):
        cluster.create(pod(f"p{n}", **DEFAULT))

    def placed():
        return Counter(
            each["spec"]["nodeName"]
            for each in cluster.list("pods", fieldSelector="spec.nodeName!=")
        )

    totals = [0]
    for command in (upstream, berth):
        with running(command, checks_exit=command is berth):
            wait_until(lambda: placed().total() >= totals[-1] + 20)
        totals.append(placed().total())
    assert totals[-1] < 300
    with running([*upstream, "--kube-api-qps=500"], checks_exit=False):
        wait_until(lambda: placed().total() == 300)
    assert set(placed().values()) == {30}
