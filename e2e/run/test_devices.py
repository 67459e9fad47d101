"""Resource claims under the real claim and Job controllers, and beside the real kube-scheduler."""

from contextlib import closing

import pytest

from e2e.support.api import Api, wait_until
from e2e.support.berth import run_berth
from e2e.support.extender import run_kube_scheduler
from e2e.support.pods import condition, wait_for_node, wait_for_refusal
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.simulation.lifecycle import RUN_SECONDS
from tests.builders import HOSTNAME, configuration, node, pod
from tests.claim_builders import (
    CLAIM_FINALIZER,
    allocated,
    claim_template,
    device,
    device_class,
    first_available,
    nodes_with,
    request,
    resource_claim,
    resource_slice,
    wanted,
)
from tests.support.devices import user_of
from tests.support.selectors import (
    FAILING,
    GPU,
    REJECTING,
    SELECTING,
    TOO_LONG,
    sample_device,
)

pytestmark = pytest.mark.newest


@pytest.fixture(scope="module")
def api():
    with (
        simulated_cluster(None, 2, pinned=True) as plane,
        closing(Api(plane)) as api,
        run_berth(api),
    ):
        yield api


def install_driver(api, name):
    """A class of that name, with one device on each node. Returns the nodes."""
    hosts, driver = [each["metadata"]["name"] for each in api.list("nodes")], f"{name}.example.com"
    api.create(device_class(name, f'device.driver == "{driver}"'))
    for host in hosts:
        api.create(resource_slice(f"{name}-{host}", host, 1, driver=driver, pool=host))
    return hosts


def test_a_job_gets_through_with_fewer_devices_than_pods(api):
    hosts = install_driver(api, "job")
    api.create(claim_template("job", request(of_class="job")))
    claims = [{"name": "gpu", "resourceClaimTemplateName": "job"}]
    spec = pod("job", "10m", resourceClaims=claims, restartPolicy="Never")["spec"]
    template = {"metadata": {"annotations": {RUN_SECONDS: "0.3"}}, "spec": spec}
    job = {"completions": 5, "parallelism": 5, "template": template}
    api.create({"kind": "Job", "metadata": {"name": "job"}, "spec": job})
    given = set()

    def is_done():
        allocations = [each["status"].get("allocation") for each in api.list("resourceclaims")]
        results = [each["devices"]["results"][0] for each in allocations if each]
        pools = [each["pool"] for each in results if each["driver"] == "job.example.com"]
        assert len(set(pools)) == len(pools), "a device was given twice"
        given.update(pools)
        return api.get("jobs", "job")["status"].get("succeeded") == 5

    wait_until(is_done, "the Job to succeed")
    assert given == set(hosts)


def test_bad_claims_hold_only_their_own_pods(api):
    install_driver(api, "bad")
    leaving = resource_claim("leaving", request(of_class="bad"))
    leaving["metadata"]["finalizers"] = ["example.com/keep"]
    api.create(leaving)
    api.delete("resourceclaims", "leaving")
    api.create(resource_claim("classless", request(of_class="late")))
    api.create(resource_claim("failing", request(f"{GPU}.absent", of_class="bad")))
    api.create(resource_claim("slow", request(TOO_LONG, of_class="bad")))
    api.create(resource_claim("exotic", request('ip("::1").family() == 6', of_class="bad")))
    api.create(resource_claim("good", request(of_class="bad")))
    causes = {
        "leaving": 'resourceclaim "leaving" is being deleted',
        "classless": "request gpu: device class late does not exist",
        "failing": "selector #0: CEL runtime error",
        "slow": "it ran too long",
        "exotic": "Berth's CEL lacks ip",
        "missing": 'resourceclaim "missing" not found',
    }
    for name in (*causes, "good"):
        api.create(user_of(name))
    wait_for_node(api, "good")
    for name, cause in causes.items():
        wait_for_refusal(api, name, cause)

    api.create(resource_claim("missing", request(of_class="bad")))
    install_driver(api, "late")
    wait_for_node(api, "missing")
    wait_for_node(api, "classless")


def test_a_claim_that_is_allocated_in_the_wrong_place_moves(api):
    wrong, right = install_driver(api, "moved")
    claim = resource_claim("moved", request(of_class="moved"))
    claim = allocated(claim, wrong, "gpu-0", on=wrong, driver="moved.example.com")
    api.create(claim)
    api.patch("resourceclaims", "moved", {"status": claim["status"]}, subresource="status")
    api.create(user_of("moved", nodeSelector={HOSTNAME: right}))
    assert wait_for_node(api, "moved") == right
    [result] = api.get("resourceclaims", "moved")["status"]["allocation"]["devices"]["results"]
    assert result["pool"] == right


def opaque(driver="nic", **parameters):
    return {"opaque": {"driver": f"{driver}.example.com", "parameters": parameters}}


def test_selectors_and_allocations_are_those_of_kube_scheduler(cluster):
    cluster.create(node("a", labels={"rack": "1"}))
    cluster.create(device_class())
    cluster.create(resource_slice("gpus", "a", [sample_device("gpu")]))
    tuning = [opaque(mtu=9000, big=2**62, nested={"a": [1.5, "<é>", {}]}), opaque(b=True)]
    cluster.create(device_class("nic", 'device.driver == "nic.example.com"', config=tuning))
    nics = [device(f"nic-{n}", numa=n % 2) for n in range(5)]
    cluster.create(resource_slice("nics", nodes_with("rack", "1"), nics, driver="nic.example.com"))
    requests = [
        first_available(
            "x", many=wanted(of_class="nic", count=4), two=wanted(of_class="nic", count=2)
        ),
        request(name="y", of_class="nic"),
    ]
    config = [
        opaque("c", mtu="<9000", vlan=7),
        *(opaque("d") | {"requests": r} for r in (["x/many"], ["x/two", "y"])),
    ]
    constraints = [{"matchAttribute": "nic.example.com/numa"}]
    cases = {"rich": (requests, {"config": config, "constraints": constraints})}
    for number, expression in enumerate(SELECTING + REJECTING + FAILING):
        cases[f"cel-{number}"] = [request(expression, adminAccess=True)], {}
    admitting = {"labels": {"resource.kubernetes.io/admin-access": "true"}}
    cluster.patch("namespaces", "default", {"metadata": admitting})

    def play(scheduler):
        for name, (asked, fields) in cases.items():
            cluster.create(resource_claim(f"{scheduler}-{name}", *asked, **fields))
            cluster.create(user_of(f"{scheduler}-{name}", schedulerName=scheduler))
        return {name: wait_until(lambda: outcome(f"{scheduler}-{name}"), name) for name in cases}  # noqa: B023

    def outcome(name):
        scheduled = condition(cluster.get("pods", name), "PodScheduled") or {}
        if scheduled.get("status") != "True":
            return scheduled.get("reason")
        claim = cluster.get("resourceclaims", name)
        assert claim["metadata"]["finalizers"] == [CLAIM_FINALIZER]
        return claim["status"]["allocation"]

    alone = configuration(
        profiles=[{"schedulerName": "default-scheduler"}],
        leaderElection={"leaderElect": False},
        clientConnection={"kubeconfig": str(cluster.kubeconfig), "qps": 1000, "burst": 1000},
    )
    with run_kube_scheduler(alone):
        theirs = play("default-scheduler")
    freed = {"status": {"allocation": None, "reservedFor": None}}
    cluster.patch("resourceclaims", "default-scheduler-rich", freed, subresource="status")
    with run_berth(cluster):
        assert play("berth") == theirs
    assert [each if isinstance(each, str) else "Bound" for each in theirs.values()] == [
        *["Bound"] * (1 + len(SELECTING)),
        *["Unschedulable"] * len(REJECTING),
        *["SchedulerError"] * len(FAILING),
    ]
