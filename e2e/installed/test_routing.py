"""Both methods must route the same pods in the same way."""

import pytest

from e2e.installed.workloads import PATIENCE
from e2e.support.api import wait_until
from release.helm import NAMESPACE

POOL = {"kubernetes.io/os": "linux"}
TOLERATION = {"key": "berth.dev/pool", "operator": "Exists", "effect": "NoSchedule"}
LABEL = "berth.dev/scheduler"


def route(site, workloads, method, **pool):
    site.install({"routing": {"enabled": True, "method": method, **pool}})
    site.kubectl("label", "namespace", workloads.namespace, f"{LABEL}=berth", "--overwrite")
    wait_until(lambda: is_routed(site, workloads), timeout=PATIENCE)


def is_routed(site, workloads):
    [pod] = site.create(workloads.pod("probe", schedulerName=None), dry_run=True)
    return pod["spec"]["schedulerName"] == "berth"


@pytest.fixture(params=[pytest.param("policy", marks=pytest.mark.newest), "webhook"])
def method(request):
    return request.param


def test_a_deployment_that_names_no_scheduler_is_routed_until_uninstall(site, workloads, method):
    route(site, workloads, method, nodeSelector=POOL, tolerations=[TOLERATION])
    for pod in workloads.run(workloads.deployment("web", 2, schedulerName=None)):
        assert (pod["spec"]["schedulerName"], pod["spec"]["nodeSelector"]) == ("berth", POOL)
        assert TOLERATION in pod["spec"]["tolerations"]

    own = {"key": "own", "operator": "Exists"}
    named = workloads.pod("named", nodeSelector={"disk": "ssd"}, tolerations=[own])
    [spec] = [pod["spec"] for pod in site.create(named, dry_run=True)]
    assert spec["nodeSelector"] == POOL | {"disk": "ssd"}
    assert (spec["tolerations"][0], spec["tolerations"][-1]) == (own, TOLERATION)

    def unnamed(name, **fields):
        return workloads.pod(name, schedulerName=None, **fields)

    daemon = unnamed("daemon")
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1"}
    daemon["metadata"]["ownerReferences"] = [owner]
    spared = [
        workloads.pod("other-scheduler", schedulerName="other"),
        unnamed("other-pool", nodeSelector={"kubernetes.io/os": "windows"}),
        unnamed("placed", nodeName="a"),
        unnamed("opted-out", labels={"berth.dev/route": "false"}),
        unnamed("unlabelled", namespace="default"),
        unnamed("system", namespace="kube-system"),
        daemon,
    ]
    template = site.own("deployment", "berth")["spec"]["template"]
    spared.append(unnamed("berth-itself", labels=template["metadata"]["labels"]))
    claiming = [
        unnamed("volume", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]),
        unnamed("device", resourceClaims=[{"name": "d", "resourceClaimName": "c"}]),
    ]
    site.kubectl("label", "namespace", "kube-system", f"{LABEL}=berth")
    try:
        stored = site.create(*spared, unnamed("control"), *claiming, dry_run=True)
    finally:
        site.kubectl("label", "namespace", "kube-system", f"{LABEL}-")
    changed = [
        pod["metadata"]["name"]
        for pod in stored
        if pod["spec"]["schedulerName"] == "berth" or TOLERATION in pod["spec"]["tolerations"]
    ]
    has_devices = "resource.k8s.io/v1" in site.kubectl("api-versions").split()
    assert changed == ["control", "volume", *["device"] * has_devices]

    site.uninstall()
    wait_until(lambda: not is_routed(site, workloads))


def test_pods_are_still_created_while_the_webhook_is_down(site, workloads):
    route(site, workloads, "webhook")
    site.install({"routing": {"enabled": True, "method": "webhook"}}, "--wait")
    assert is_routed(site, workloads)  # an upgrade keeps the certificates
    site.kubectl("scale", f"--namespace={NAMESPACE}", "deployment/berth-webhook", "--replicas=0")
    wait_until(lambda: not is_routed(site, workloads), timeout=PATIENCE)
    pods = workloads.run(workloads.deployment("web", 2, schedulerName=None))
    assert {pod["spec"]["schedulerName"] for pod in pods} == {"default-scheduler"}


def test_auto_takes_the_policy_where_it_is_served(site, workloads):
    route(site, workloads, "auto")
    is_served = "mutatingadmissionpolicies" in site.kubectl("api-resources", "--output=name")
    deployments = [each["metadata"]["name"] for each in site.own("deployments")]
    assert deployments == (["berth"] if is_served else ["berth", "berth-webhook"])
