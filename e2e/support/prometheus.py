"""A real Prometheus, fetched on first use like the Kubernetes programs."""

import json
import math
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np

from e2e.support.promtool import find_promtool
from scheduler.sandbox.binaries import Bundle, installed
from scheduler.sandbox.control_plane import free_ports
from scheduler.sandbox.processes import ProcessGroup

PROMETHEUS = Bundle("prometheus", "Prometheus", ("prometheus >=2.34",), ("prometheus",))


@contextmanager
def run_prometheus(*jobs, history=(), flags=(), prefix="", port=None):
    """Yields a function that gives a query's values by their labels, and has the server's `url`.

    `history` is backfilled: (metric, labels, times, values), as `container_series` gives them.
    """
    address = f"127.0.0.1:{port or free_ports(1)[0]}"

    def query(expression):
        with suppress(OSError), closing(HTTPConnection(address)) as connection:
            connection.request("GET", f"{prefix}/api/v1/query?{urlencode({'query': expression})}")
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
            f"--storage.tsdb.path={directory / 'data'}",
            "--storage.tsdb.retention.time=1y",
            f"--web.route-prefix={prefix or '/'}",
            *flags,
        ]
        if history := list(history):
            _backfill(history, directory)
        child = processes.start("prometheus", command, log=directory / "log")
        processes.wait_until_ready(child, lambda: query("vector(1)"))
        query.url = f"http://{address}{prefix}"
        yield query


def container_series(namespace, pod, container, times, cores, memory, **labels):
    """As cAdvisor has them. `cores` and `memory`, in bytes, are a number or one for each time."""
    labels = {"namespace": namespace, "pod": pod, "container": container, **labels}
    return _cadvisor(labels, times, cores, memory)


def node_series(node, times, cores, memory, **labels):
    return _cadvisor({"node": node, "id": "/", **labels}, times, cores, memory)


def _cadvisor(labels, times, cores, memory):
    times = np.asarray(times, float)
    seconds = np.cumsum(np.diff(times, prepend=times[0]) * cores)
    return [
        ("container_cpu_usage_seconds_total", labels, times, seconds),
        ("container_memory_working_set_bytes", labels, times, np.broadcast_to(memory, len(times))),
    ]


def _backfill(history, directory):
    with (directory / "history").open("w") as file:
        for metric, labels, times, values in sorted(history, key=lambda each: each[0]):
            pairs = (f"{name}={json.dumps(v, ensure_ascii=False)}" for name, v in labels.items())
            series = f"{metric}{{{','.join(pairs)}}}"
            for at, value in zip(map(float, times), map(float, values), strict=True):
                file.write(f"{series} {'NaN' if math.isnan(value) else value} {at:.3f}\n")
        file.write("# EOF\n")
    # promtool reads the whole file once for each block.
    command = [find_promtool(), "tsdb", "create-blocks-from", "--max-block-duration=2000h", "-q"]
    command += ["openmetrics", directory / "history", directory / "data"]
    subprocess.run(command, check=True)
