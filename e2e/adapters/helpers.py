import asyncio
import json
from contextlib import asynccontextmanager

from e2e.support.api import wait_until
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials

PODS = "/api/v1/namespaces/default/pods"


def connect(kubeconfig, **limits):
    return ApiClient(load_credentials(kubeconfig, None), **limits)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()


def pod(name, **metadata):
    spec = {"containers": [{"name": "main", "image": "pause"}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def encode(body):
    return json.dumps(body).encode()


def account_token(cluster, name):
    """The token of a new service account. Deleting the account revokes it."""
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
    path = cluster.path("serviceaccounts", name, "default", "token")
    return cluster.request("POST", path, {"spec": {}})["status"]["token"]


def user_who_may(cluster, name, verbs, resource, group=""):
    """A kubeconfig for a user with only these permissions."""
    rule = {"apiGroups": [group], "resources": [resource], "verbs": verbs}
    cluster.create({"kind": "ClusterRole", "metadata": {"name": name}, "rules": [rule]})
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "User", "name": name}],
    }
    cluster.create({"kind": "ClusterRoleBinding", "metadata": {"name": name}, **binding})
    wait_until(lambda: cluster.allows(name, verbs[0], resource, group=group))
    plane = cluster.plane
    return plane.write_kubeconfig(plane.directory / name, {"token": plane.token, "as": name})
