"""Writes to claims that come late, and a cluster that has no such claims."""

from contextlib import closing

import pytest

from e2e.support.api import Api
from e2e.support.berth import QUICK, run_berth
from e2e.support.pods import wait_for_node, wait_for_refusal
from e2e.support.proxy import FaultProxy
from scheduler.sandbox.control_plane import ControlPlane
from tests.builders import node, pod
from tests.claim_builders import GPU_DRIVER, claiming, device_class, resource_claim, resource_slice

pytestmark = pytest.mark.newest


def start_trainer(cluster, name):
    # This client's JSON has spaces, so the API server refuses to patch the claim's metadata.
    config = [{"opaque": {"driver": GPU_DRIVER, "parameters": {"sharing": "none"}}}]
    cluster.create(resource_claim(name, config=config))
    cluster.create(pod(name, resourceClaims=claiming(name)))


@pytest.mark.parametrize("is_killed", [False, True], ids=["its own", "a dead leader's"])
def test_a_late_allocation_is_fenced_before_its_device_is_given_again(cluster, proxy, is_killed):
    for each in (node("a"), device_class(), resource_slice("a", "a", 1)):
        cluster.create(each)
    start_trainer(cluster, "late")
    late = proxy.hold("PATCH", "/resourceclaims/late/status", drop_client=not is_killed, times=None)
    with run_berth(proxy, QUICK) as leader:
        late.wait()
        if is_killed:
            leader.process.kill()
            leader.process.wait()
        cluster.delete("pods", "late")
        start_trainer(cluster, "next")
        if is_killed:
            with run_berth(cluster):
                wait_for_node(cluster, "next")
        assert wait_for_node(cluster, "next") == "a"
    assert set(late.deliver()) == {409}


def test_a_cluster_without_the_device_api_is_served_all_the_same():
    flags = ["--runtime-config=resource.k8s.io/v1=false,resource.k8s.io/v1beta2=true"]
    with (
        ControlPlane(None, controllers=False, api_server_flags=flags, pinned=True) as plane,
        closing(Api(plane)) as api,
        FaultProxy(plane) as proxy,
    ):
        for each in (node("a"), pod("web"), pod("trainer", resourceClaims=claiming("gpu"))):
            api.create(each)
        with run_berth(proxy) as berth:
            assert wait_for_node(api, "web") == "a"
            wait_for_refusal(api, "trainer", "resource.k8s.io/v1")
        assert not proxy.requests("GET", "/resourceclaims")
    assert "cannot" not in berth.log.partition("Scheduling for")[0]
