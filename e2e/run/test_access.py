"""Starting `berth run` with just enough access, and with too little."""

import socket

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import installed_command, run_berth, running
from e2e.support.chart import ACCOUNT
from e2e.support.containers import BERTH
from e2e.support.pods import node_of, wait_for_event, wait_for_node, wait_for_refusal
from tests.builders import configuration, node, pod, priority_class


def withdraw(cluster, lost):
    """Takes a resource or a verb out of the chart's roles."""
    for path in (
        cluster.path("clusterroles", "berth"),
        cluster.path("roles", "berth-lease", "kube-system"),
    ):
        role = cluster.request("GET", path)
        for rule in role["rules"]:
            for field in ("resources", "verbs"):
                rule[field] = [each for each in rule[field] if each != lost] or ["none"]
        cluster.request("PUT", path, role)


def error_without(cluster, lost):
    with installed_command(cluster) as command:
        withdraw(cluster, lost)
        return last_error(command)


def error_of(kubeconfig):
    return last_error([*BERTH, "run", "--kubeconfig", kubeconfig])


def last_error(command):
    with running(command) as berth:
        assert berth.process.wait(timeout=120) == 1
    assert "Traceback" not in berth.log
    (error,) = [line for line in berth.log.splitlines() if line.startswith("error: ")]
    assert berth.log.endswith(f"{error}\n")
    return error


def test_the_charts_rbac_is_enough_to_bind_and_preempt(cluster):
    cluster.create(priority_class("high", 1000))
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("low", terminationGracePeriodSeconds=0))
    with run_berth(cluster) as berth:
        wait_for_node(cluster, "low")
        cluster.create(pod("urgent", priorityClassName="high"))
        wait_for_event(cluster, "urgent", "Scheduled")
        wait_for_event(cluster, "low", "Preempted")
    assert "WARNING" not in berth.log


@pytest.mark.parametrize("resource", ["nodes", "poddisruptionbudgets", "leases"])
def test_a_missing_permission_to_start_is_named(cluster, resource):
    error = error_without(cluster, resource)
    assert resource in error.partition("grant that user")[2]


@pytest.mark.parametrize("missing", ["pods/binding", "pods/status", "delete"])
def test_nothing_is_evicted_without_permission_to_finish(cluster, missing):
    cluster.create(priority_class("high", 1000))
    cluster.create(node("a", cpu="1"))
    cluster.create(pod("low", nodeName="a", terminationGracePeriodSeconds=0))
    cluster.create(pod("urgent", priorityClassName="high"))
    error = error_without(cluster, missing)
    assert missing in error.partition("grant that user")[2]
    assert node_of(cluster, "low") == "a"


def test_a_permission_withdrawn_later_is_named_on_the_pod_and_in_the_log(cluster):
    cluster.create(node("a"))
    with run_berth(cluster) as berth:
        withdraw(cluster, "pods/binding")
        wait_until(lambda: not cluster.allows(ACCOUNT, "create", "pods", subresource="binding"))
        cluster.create(pod("web"))
        wait_for_refusal(cluster, "web", "grant that user create on pods/binding")
    assert "grant that user create on pods/binding" in berth.log


def test_a_wrong_token_is_named(cluster, tmp_path):
    kubeconfig = cluster.plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": "wrong"})
    assert "missing, wrong or expired" in error_of(kubeconfig)


def test_an_unreachable_server_is_named(cluster, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{not_listening.getsockname()[1]}"
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(cluster.kubeconfig.read_text().replace(cluster.plane.server, server))
        assert f"cannot reach the API server at {server}: connection refused" in error_of(
            kubeconfig
        )


def test_a_missing_kubeconfig_is_named(tmp_path):
    assert str(tmp_path / "absent") in error_of(tmp_path / "absent")


def test_a_profile_that_never_evicts_needs_no_right_to_delete(cluster):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    plugins = {"multiPoint": {"disabled": [{"name": "DefaultPreemption"}]}}
    with run_berth(
        cluster, configuration(profiles=[{"schedulerName": "berth", "plugins": plugins}])
    ):
        wait_for_node(cluster, "web")
