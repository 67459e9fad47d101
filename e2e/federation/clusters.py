"""A hub and two members, set up as docs/federation.md says, and `berth federate` on the hub."""

import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from e2e.support import chart
from e2e.support.api import Api, wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from release.helm import NAMESPACE, RELEASE
from scheduler.model.federation.lease import LEASE
from scheduler.model.federation.member import MEMBER_CLUSTER
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.control_plane import ControlPlane
from tests.builders import node

ROLE = Path(__file__).parents[2] / "manifests/federation-member.yaml"
NODE_CPUS = {"east": ("8", "8", "8"), "west": ("16",)}
# Served from etcd, these watches can resume without a gap after the API server is killed.
_UNCACHED = ["--watch-cache-sizes=jobs.batch#0,pods#0"]


class Cluster(Api):
    """`account` is the token that Berth has for it."""

    def __init__(self, plane):
        super().__init__(plane)
        self.name, self.account = plane.directory.name, None

    def kubectl(self, *arguments):
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.plane.directory}/cache"]
        command = [find_binary("kubectl", pinned=True), *flags, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def access(self, server):
        path = self.plane.directory / "account.kubeconfig"
        return self.plane.write_kubeconfig(path, {"token": self.account}, server)

    def named(self, resource):
        return {each["metadata"]["name"]: each for each in self.list(resource, "default")}


@contextmanager
def hub_cluster(directory):
    controllers = ["--controllers=job,garbagecollector,serviceaccount"]
    with (
        ControlPlane(
            directory, controllers=True, controller_flags=controllers, pinned=True
        ) as plane,
        closing(Cluster(plane)) as hub,
    ):
        values = {"federation": {"enabled": True}}
        chart.install(plane.kubeconfig, values, "--disable-openapi-validation")
        path = hub.path("serviceaccounts", _pod_spec(hub)["serviceAccountName"], NAMESPACE, "token")
        hub.account = hub.request("POST", path, {"spec": {}})["status"]["token"]
        wait_until(lambda: hub.answers(MEMBER_CLUSTER.path), "the definition of members")
        yield hub


@contextmanager
def member_cluster(directory):
    """Its kube-scheduler also serves the name `only-east` or `only-west`."""
    with (
        simulated_cluster(directory, 0, api_server_flags=_UNCACHED, pinned=True) as plane,
        closing(Cluster(plane)) as member,
    ):
        names = ("default-scheduler", f"only-{member.name}")
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 500, "burst": 500},
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": name} for name in names],
        }
        (config_file := directory / "scheduler.json").write_text(json.dumps(config))
        program = find_binary("kube-scheduler", pinned=True)
        command = [program, f"--config={config_file}", "--secure-port=0"]
        plane.processes.start("kube-scheduler", command, log=directory / "kube-scheduler.log")
        for number, cpu in enumerate(NODE_CPUS[member.name]):
            member.create(node(f"{member.name}-{number}", cpu))
        member.kubectl("apply", "--validate=false", f"--filename={ROLE}")
        secret = ("secrets", "berth-federation-token", "berth-federation")
        data = wait_until(lambda: member.get(*secret).get("data"), "the member's token")
        member.account = base64.b64decode(data["token"]).decode()
        wait_until(lambda: not any(n["spec"].get("taints") for n in member.list("nodes")))
        yield member


@contextmanager
def three_clusters(directory):
    """Yields the hub, east and west. They start side by side."""
    makers = {"hub": hub_cluster, "east": member_cluster, "west": member_cluster}
    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(stack.enter_context, f(directory / n)) for n, f in makers.items()]
        hub, *members = (start.result() for start in starts)
        for member in members:
            metadata = {"name": member.name, "labels": {"name": member.name}}
            hub.create({"kind": "Secret", "metadata": metadata | {"namespace": NAMESPACE}})
            head = {"apiVersion": MEMBER_CLUSTER.api_version, "kind": "MemberCluster"}
            hub.create(head | {"metadata": metadata, "spec": {"secretName": member.name}})
        yield hub, *members


@contextmanager
def federating(hub, members, proxies=None):
    """Runs the chart's command, with its account. `proxies` are by cluster, to go through."""
    servers = {each: (proxies or {}).get(each, each).server for each in (hub, *members)}
    for member in members:
        data = {"kubeconfig": member.access(servers[member]).read_text()}
        hub.patch("secrets", member.name, {"stringData": data}, NAMESPACE)
    if hub.find("leases", LEASE, NAMESPACE):  # or a killed leader's would have to run out
        hub.delete("leases", LEASE, NAMESPACE)
    [container] = _pod_spec(hub)["containers"]
    arguments = [each for each in container["args"] if not each.startswith(("--listen", "--tls"))]
    with running([*BERTH, *arguments, f"--kubeconfig={hub.access(servers[hub])}"]) as berth:
        for member in members:
            berth.wait_for_log(f"following the member {member.name}")
        yield berth


def _pod_spec(hub):
    return hub.get("deployments", f"{RELEASE}-federation", NAMESPACE)["spec"]["template"]["spec"]
