"""A whole sandbox: a control plane with its controllers, and simulated nodes."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from scheduler.sandbox.control_plane import ControlPlane, free_ports, is_listening
from scheduler.sandbox.metrics_server import issue_certificate, register
from scheduler.sandbox.simulation.nodes import is_usable, registered, simulated_node

# Simulated nodes send no heartbeats, which would keep a large sandbox busy and lapse whenever a
# laptop sleeps. The controller manager waits a year for one instead.
# The TTL controller only advises kubelets, and rewrites every node as the cluster grows.
_CONTROLLER_FLAGS = ["--node-monitor-grace-period=8760h", "--controllers=*,-ttl"]


def python_module(name: str, *arguments: str | Path) -> list[str | Path]:
    """A command. With -P, a `scheduler` in the working directory cannot stand in for this one."""
    return [sys.executable, "-P", "-m", name, *arguments]


@contextmanager
def simulated_cluster(
    directory: Path | None,
    nodes: int,
    *,
    api_server_flags: Sequence[str] = (),
    pinned: bool = False,
) -> Iterator[ControlPlane]:
    """Yields once every node can take pods, and their metrics are served. No scheduler runs."""
    with (
        ControlPlane(
            directory,
            controllers=True,
            api_server_flags=api_server_flags,
            controller_flags=_CONTROLLER_FLAGS,
            pinned=pinned,
        ) as plane,
        closing(plane.client()) as client,
    ):
        [port] = free_ports(1)
        files = (plane.kubeconfig, plane.aggregation.certificate, *issue_certificate(plane))
        simulation = plane.processes.start(
            "the node simulation",
            python_module("scheduler.sandbox.simulation", str(port), *files),
            log=plane.directory / "simulation.log",
        )
        bodies = (registered(simulated_node(n), time.time()) for n in range(1, nodes + 1))
        created = [
            client.request("POST", "/api/v1/nodes", body)["metadata"]["name"] for body in bodies
        ]
        plane.processes.wait_until_ready(simulation, lambda: is_listening(port))
        register(plane, port)
        for name in created:
            plane.processes.wait_until_ready(
                simulation,
                lambda: is_usable(client.request("GET", f"/api/v1/nodes/{name}")),  # noqa: B023
            )
        yield plane
