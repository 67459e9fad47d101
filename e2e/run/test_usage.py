"""By requests the hot node is the emptier, so each placement shows what it went by."""

import re
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from e2e.run.test_monitoring import Endpoint
from e2e.support.api import wait_until
from e2e.support.berth import installed_command, running
from e2e.support.pods import wait_for_node
from e2e.support.prometheus import container_series, node_series, run_prometheus
from e2e.support.proxy import FaultProxy
from e2e.support.usage import METRICS, USE, measured_cluster
from release.helm import NAMESPACE
from scheduler.sandbox.control_plane import free_ports
from tests.builders import pod

UP = 'berth_usage_up{reader="nodes"}'
HASTY = [
    sys.executable,
    "-c",
    "import runpy; from scheduler.live import usage_polling; "
    "usage_polling.NODES_INTERVAL = 0.1; runpy.run_module('scheduler', run_name='__main__')",
]
NODES = f"{METRICS}/nodes"


@pytest.fixture(scope="module")
def uneven():
    with measured_cluster(nodes=2) as api:
        hot, cool = (each["metadata"]["name"] for each in api.list("nodes"))
        for name, node, request, use in (("hog", hot, "100m", "500"), ("idler", cool, "2", "1m")):
            body = pod(name, request, nodeName=node)
            body["metadata"]["annotations"] = {USE: f"cpu={use}"}
            api.create(body)
        wait_until(lambda: len(api.request("GET", f"{METRICS}/pods")["items"]) == 2)
        yield api, hot, cool


def place(api, name):
    api.create(pod(name, "10m", schedulerName="berth"))
    return wait_for_node(api, name)


@contextmanager
def scheduling(target, **values):
    with (
        installed_command(target, values={"preset": "load", **values}, berth=HASTY) as command,
        running(command, "Scheduling for") as berth,
    ):
        yield berth, Endpoint(re.search(r"Listening on http://([\d.:]+)", berth.log)[1])


def failures(endpoint, cause):
    return endpoint.value(f'berth_usage_failures_total{{reader="nodes",reason="{cause}"}}')


def test_the_metrics_api_steers_whenever_it_works(uneven):
    api, hot, cool = uneven
    with FaultProxy(api.plane) as proxy:
        silence = proxy.mute("GET", NODES)
        with scheduling(proxy) as (_, endpoint):
            assert endpoint.get("/readyz")[0] == 200
            assert place(api, "by-requests") == hot
            wait_until(lambda: endpoint.value('berth_usage_up{reader="pods"}') == 1)
            silence.clear()
            proxy.cut_connections()
            wait_until(lambda: endpoint.value(UP) == 1)
            assert place(api, "by-use") == cool
            assert endpoint.value("berth_usage_unmeasured_nodes") == 0

            items = api.request("GET", NODES)["items"]
            faulty = {
                "empty": [],
                "stale": [each | {"timestamp": "2001-01-01T00:00:00Z"} for each in items],
                "invalid": [each | {"usage": {"cpu": "NaN", "memory": "1"}} for each in items],
            }
            for cause in ("down", *faulty):
                fault = (
                    proxy.answer("GET", NODES, 503, times=None)
                    if cause == "down"
                    else proxy.reply("GET", NODES, {"items": faulty[cause]})
                )
                wait_until(lambda cause=cause: failures(endpoint, cause) and not endpoint.value(UP))
                assert place(api, f"while-{cause}") == hot
                fault.clear()
                wait_until(lambda: endpoint.value(UP) == 1)
                assert place(api, f"after-{cause}") == cool


def test_a_prometheus_that_was_down_steers_once_it_is_up(uneven):
    api, hot, cool = uneven
    times = np.arange(time.time() - 600, time.time() + 600, 30)
    history = node_series(hot, times, 500, 1e9) + node_series(cool, times, 0.1, 1e9)
    history += container_series("default", "hog", "main", times, 500, 1e8)
    [port] = free_ports(1)
    if not api.find("namespaces", NAMESPACE, None):
        api.create({"kind": "Namespace", "metadata": {"name": NAMESPACE}})
    metadata = {"name": "reader", "namespace": NAMESPACE}
    api.create({"kind": "Secret", "metadata": metadata, "stringData": {"token": "hunter2"}})
    given = {"url": f"http://127.0.0.1:{port}", "secret": "reader", "bearerTokenFile": "token"}
    with scheduling(api, prometheus=given) as (berth, endpoint):
        assert place(api, "before-up") == hot
        assert endpoint.value(UP) == 0
        assert failures(endpoint, "down") >= 1
        with run_prometheus(history=history, port=port):
            berth.wait_for_log("can read use for nodes again")
            assert place(api, "once-up") == cool
            assert berth.log.count("for nodes, so pods are placed by requests") == 1
    assert "hunter2" not in berth.log
