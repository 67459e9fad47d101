"""Member clusters, each with a scheduler of its own, and their registration on a hub."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

from scheduler.config.election import UPSTREAM_LEASE
from scheduler.model.federation.member import MEMBER_CLUSTER
from scheduler.sandbox.certificates import write_private
from scheduler.sandbox.cluster import python_module, simulated_cluster
from scheduler.sandbox.control_plane import ControlPlane

DEFINITION = Path(__file__).with_name("memberclusters.yaml")
NAMESPACE = "berth-system"  # of the members' Secrets

_LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}".format(*UPSTREAM_LEASE)


def member_names(count: int) -> list[str]:
    return [f"member-{number}" for number in range(1, count + 1)]


@contextmanager
def member_cluster(directory: Path, nodes: int, scheduler_config: Path) -> Iterator[ControlPlane]:
    """Yields once its scheduler, which must serve default-scheduler, has taken the Lease."""
    with simulated_cluster(directory, nodes) as plane, closing(plane.client()) as client:
        flags = "--config", scheduler_config, "--kubeconfig", plane.kubeconfig
        scheduler = plane.processes.start(
            f"the scheduler of {directory.name}",
            python_module("scheduler", "run", *flags),
            log=directory / "scheduler.log",
        )
        plane.processes.wait_until_ready(scheduler, lambda: client.answers(_LEASE))
        yield plane


def register_members(hub: ControlPlane, members: Mapping[str, ControlPlane]) -> None:
    with closing(hub.client()) as client:
        definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        client.request("POST", definitions, yaml.safe_load(DEFINITION.read_text()))
        client.request("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
        hub.processes.wait_until_ready(hub.api_server, lambda: client.answers(MEMBER_CLUSTER.path))
        for name, plane in members.items():
            named = {"metadata": {"name": name}}
            data = {"kubeconfig": base64.b64encode(plane.kubeconfig.read_bytes()).decode()}
            secrets = f"/api/v1/namespaces/{NAMESPACE}/secrets"
            client.request("POST", secrets, named | {"data": data})
            head = {"apiVersion": MEMBER_CLUSTER.api_version, "kind": "MemberCluster"}
            spec = {"spec": {"secretName": name}}
            client.request("POST", MEMBER_CLUSTER.path, {**head, **named, **spec})


def write_contexts(path: Path, planes: Mapping[str, ControlPlane]) -> None:
    """A kubeconfig with a context of each name. The first is the current one."""
    configs = {name: yaml.safe_load(each.kubeconfig.read_text()) for name, each in planes.items()}
    merged = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(planes)),
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in planes],
        **{
            part: [config[part][0] | {"name": name} for name, config in configs.items()]
            for part in ("clusters", "users")
        },
    }
    write_private(path, yaml.safe_dump(merged).encode())
