"""How long the extender takes to filter and prioritize, as its client sees it."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import numpy as np
import uvloop

from benchmarks.contestants import start_extender
from benchmarks.objects import Json, Workload
from benchmarks.race import load
from scheduler.model.errors import BerthError
from scheduler.sandbox.control_plane import ControlPlane

PODS = 1000


class Latency(NamedTuple):
    median: float
    p99: float


def measure(workload: Workload, contestant: str) -> Latency:
    """Each pod is bound before the next, untimed, so that the cluster changes as it would."""
    names = [node["metadata"]["name"] for node in workload.nodes]
    seconds = []
    with (
        ControlPlane(None, controllers=False, pinned=True) as plane,
        closing(plane.client()) as api,
    ):
        uvloop.run(load(plane, workload))
        pods = {p["metadata"]["name"]: p for p in api.request("GET", "/api/v1/pods")["items"]}
        address = start_extender(contestant, plane)
        with closing(HTTPConnection(address)) as connection:
            for pod in (pods[each["metadata"]["name"]] for each in workload.backlog[:PODS]):
                filtering, reply = _call(connection, "filter", {"Pod": pod, "NodeNames": names})
                passed = json.loads(reply)["NodeNames"]
                scoring, reply = _call(connection, "prioritize", {"Pod": pod, "NodeNames": passed})
                seconds.append(filtering + scoring)
                _bind(
                    connection, pod, max(json.loads(reply), key=lambda each: each["Score"])["Host"]
                )
    return Latency(*np.percentile(seconds, [50, 99]).tolist())


def _bind(connection: HTTPConnection, pod: Json, node: str) -> None:
    meta = pod["metadata"]
    binding = {"PodName": meta["name"], "PodNamespace": meta["namespace"], "PodUID": meta["uid"]}
    if error := json.loads(_call(connection, "bind", binding | {"Node": node})[1])["Error"]:
        raise BerthError(f"a bind failed: {error}")


def _call(connection: HTTPConnection, verb: str, arguments: Json) -> tuple[float, bytes]:
    """From the first byte sent to the last received."""
    body = json.dumps(arguments, separators=(",", ":")).encode()  # as Go writes it
    started = time.perf_counter()
    connection.request("POST", f"/{verb}", body)
    response = connection.getresponse()
    reply = response.read()
    if response.status != 200:
        raise BerthError(f"/{verb} answered {response.status}: {reply[:200]!r}")
    return time.perf_counter() - started, reply
