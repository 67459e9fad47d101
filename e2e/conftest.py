"""One real control plane for the whole run, handed to each test empty."""

import asyncio
import gc
import os
from contextlib import closing, contextmanager

import pytest

from e2e.support.api import Api, RequestError
from e2e.support.proxy import FaultProxy
from e2e.support.traces import Traces
from scheduler.adapters.kube import object_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.framework.reservation import MergePatch
from scheduler.model.kinds import QUEUE, RESOURCE_CLAIM
from scheduler.sandbox.binaries import DEFAULT_VERSION, kubernetes_version
from scheduler.sandbox.control_plane import ControlPlane

# Namespaces go last: nothing may be left in one when it is finalized.
EMPTIED = """
    validatingwebhookconfigurations mutatingwebhookconfigurations
    validatingadmissionpolicybindings validatingadmissionpolicies
    pods nodes poddisruptionbudgets services replicationcontrollers replicasets statefulsets
    deployments daemonsets jobs cronjobs persistentvolumeclaims persistentvolumes storageclasses
    csinodes csidrivers csistoragecapacities volumeattachments
    resourceclaims resourceclaimtemplates resourceslices deviceclasses
    resourcequotas limitranges runtimeclasses priorityclasses serviceaccounts
    rolebindings roles clusterrolebindings clusterroles flowschemas secrets configmaps leases
    events namespaces
""".split()  # noqa: SIM905


def pytest_configure():
    """The suite is short of CPU, not of memory, so Go and Python collect garbage less often."""
    os.environ.setdefault("GOGC", "400")
    gc.set_threshold(50_000)


def pytest_xdist_auto_num_workers():
    """One more than the cores, as tests also wait. But a cluster from outside takes one."""
    return 0 if os.environ.get("BERTH_E2E_KUBECONFIG") else min(4, (os.cpu_count() or 1) + 1)


def pytest_collection_modifyitems(config, items):
    if kubernetes_version() != DEFAULT_VERSION:
        left_out = [item for item in items if item.get_closest_marker("newest")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """etcd and kube-apiserver, with no controllers, scheduler or kubelet."""
    directory = tmp_path_factory.mktemp("control-plane")
    flags = ["--delete-collection-workers=8"]
    with ControlPlane(directory, controllers=False, api_server_flags=flags, pinned=True) as plane:
        yield plane


@pytest.fixture(scope="session")
def empty_cluster(control_plane):
    """A function that returns the plane to its first state, and returns a client for it."""
    with closing(Api(control_plane)) as api:
        served = [kind for kind in EMPTIED if api.serves(kind)]
        built_in = {item["metadata"]["uid"] for kind in served for item in api.list(kind)}

        def empty():
            if control_plane.api_server.process.poll() is not None:
                control_plane.start_api_server()
            for resource in served:
                remove_all(api, resource, built_in)
            with suppress_not_found():  # the chart defines them
                api.request("DELETE", QUEUE.path)
            labels = [{"op": "replace", "path": "/metadata/labels", "value": {}}]
            api.patch("namespaces", "default", labels, kind="json")
            return api

        yield empty


@pytest.fixture
def cluster(empty_cluster):
    """An `Api` for the shared plane, emptied. It has `.kubeconfig` and `.plane` too."""
    return empty_cluster()


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.plane) as proxy:
        yield proxy


@pytest.fixture
def traces(tmp_path):
    with Traces(tmp_path) as traces:
        yield traces


def remove_all(api, resource, built_in):
    def leftovers():
        found = [item["metadata"] for item in api.list(resource)]
        return [meta for meta in found if meta["uid"] not in built_in and not is_system(meta)]

    found = leftovers()
    if found and resource in ("pods", "nodes", "events"):
        for namespace in {meta.get("namespace") for meta in found}:
            path = api.path(resource, namespace=namespace)
            api.request("DELETE", path, {"gracePeriodSeconds": 0})
        found = leftovers()
    if found and resource == "resourceclaims":
        asyncio.run(drop_claims_finalizers(api, found))
        found = leftovers()
    for meta in found:
        name, namespace = meta["name"], meta.get("namespace")
        with suppress_not_found():
            if meta.get("finalizers"):
                api.patch(resource, name, {"metadata": {"finalizers": None}}, namespace)
            api.delete(resource, name, namespace)
            if resource == "namespaces":
                # No controller runs to do this.
                finalized = {**api.get(resource, name), "spec": {"finalizers": []}}
                api.request("PUT", api.path(resource, name, subresource="finalize"), finalized)


async def drop_claims_finalizers(api, claims):
    """A plain patch fails on those that have parameters."""
    none = MergePatch({"metadata": {"finalizers": []}})
    async with ApiClient(load_credentials(api.kubeconfig, None)) as client:
        for meta in claims:
            key = f"{meta['namespace']}/{meta['name']}"
            await object_writes.patch(client, RESOURCE_CLAIM, key, "", none)


def is_system(meta):
    """The API server may create these after it reports ready."""
    name = meta["name"]
    return (
        name in ("kube-system", "kube-public", "kube-node-lease")
        or (name, meta.get("namespace")) == ("kubernetes", "default")
        or "apiserver.kubernetes.io/identity" in meta.get("labels", {})
        or "apf.kubernetes.io/autoupdate-spec" in meta.get("annotations", {})
        or (meta.get("namespace") == "kube-system" and "apiserver" in name)
    )


@contextmanager
def suppress_not_found():
    try:
        yield
    except RequestError as error:
        if error.status != 404:
            raise
