"""The default site: simulated nodes, kube-scheduler, and the chart's containers as processes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import yaml

from e2e.installed.site import Site
from e2e.support.api import Api, RequestError
from e2e.support.berth import running
from e2e.support.containers import local_command
from e2e.support.extender import run_kube_scheduler
from release.helm import NAMESPACE
from scheduler.sandbox.binaries import DEFAULT_VERSION, kubernetes_version
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.processes import ProcessGroup
from tests.builders import configuration

_POLICIES = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
]


@contextmanager
def sandbox_site():
    # A local process listens on each Service's address, so two sites must not share a range.
    flags = [f"--service-cluster-ip-range=127.{random.randint(1, 254)}.0.0/16"]
    flags += _POLICIES * (kubernetes_version() == DEFAULT_VERSION)
    with (
        simulated_cluster(None, 3, api_server_flags=flags, pinned=True) as plane,
        ExitStack() as upstream,
        _running_deployments(plane),
    ):
        plain = configuration(profiles=[{}])

        def start_upstream(config):
            upstream.close()
            local = {"kubeconfig": str(plane.kubeconfig)}
            config |= {"clientConnection": local, "leaderElection": {"leaderElect": False}}
            upstream.enter_context(run_kube_scheduler(config))

        @contextmanager
        def rewire(folder):
            text = (folder / "config.yaml").read_text()
            start_upstream(yaml.safe_load(text.replace("/etc/kubernetes/berth", str(folder))))
            try:
                yield
            finally:
                start_upstream(plain)

        start_upstream(plain)
        yield Site(plane.kubeconfig, "berth:e2e", rewire)


@contextmanager
def _running_deployments(plane):
    """One process for each of the chart's Deployments, replaced when its template changes."""
    stopped, started = threading.Event(), {}

    def follow(api):
        wanted = {
            (each["metadata"]["uid"], str(each["spec"]["template"])): each
            for each in api.list("deployments", NAMESPACE)
            if each["spec"]["replicas"]
        }
        for key in started.keys() - wanted.keys():
            started.pop(key).close()
        for key in wanted.keys() - started.keys():
            with suppress(RequestError), ExitStack() as stack:  # Helm may be half-way
                directory = stack.enter_context(ProcessGroup()).scratch_directory()
                service = api.find("services", wanted[key]["metadata"]["name"], NAMESPACE)
                address = service and service["spec"]["clusterIP"]
                command = local_command(api, wanted[key], directory, address=address)
                stack.enter_context(running(command, checks_exit=False))
                started[key] = stack.pop_all()

    def run():
        with closing(Api(plane)) as api, ExitStack() as last:
            last.callback(lambda: [each.close() for each in started.values()])
            while not stopped.wait(0.2):
                follow(api)

    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(run)
        try:
            yield
        finally:
            stopped.set()
            following.result()
