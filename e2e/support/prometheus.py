"""A real Prometheus, fetched on first use like the Kubernetes programs."""

import json
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlencode

from scheduler.sandbox.binaries import Bundle, installed
from scheduler.sandbox.control_plane import free_ports
from scheduler.sandbox.processes import ProcessGroup

PROMETHEUS = Bundle("prometheus", "Prometheus", ("prometheus >=2.34",), ("prometheus",))


@contextmanager
def run_prometheus(*jobs):
    """Yields a function that gives a query's values by their labels; nothing until it is up."""
    address = f"127.0.0.1:{free_ports(1)[0]}"

    def query(expression):
        with suppress(OSError), closing(HTTPConnection(address)) as connection:
            connection.request("GET", f"/api/v1/query?{urlencode({'query': expression})}")
            if (response := connection.getresponse()).status == 200:
                results = json.load(response)["data"]["result"]
                return {tuple(each["metric"].values()): float(each["value"][1]) for each in results}
        return {}

    with ProcessGroup() as processes:
        directory = processes.scratch_directory()
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}
        (directory / "config.yaml").write_text(json.dumps(config))
        command = [installed(PROMETHEUS) / "bin" / "prometheus", f"--web.listen-address={address}"]
        command += [
            f"--config.file={directory / 'config.yaml'}",
            f"--storage.tsdb.path={directory}",
        ]
        child = processes.start("prometheus", command, log=directory / "log")
        processes.wait_until_ready(child, lambda: query("vector(1)"))
        yield query
