"""How long nothing is bound when the leader ends, with the default Lease of 15 s."""

import json
import random
import signal
import time
from contextlib import closing
from datetime import datetime
from itertools import count
from pathlib import Path

import uvloop

from benchmarks import objects
from benchmarks.contestants import BERTH, command
from benchmarks.race import load
from benchmarks.report import table
from scheduler.sandbox.client import Client
from scheduler.sandbox.control_plane import ControlPlane
from scheduler.sandbox.processes import Child

_PODS = "/api/v1/namespaces/default/pods"


def measure(size: int, repeats: int) -> str:
    """A fifth of `size` pods fit nowhere, and are pending throughout."""
    pending = [objects.pod(f"huge-{n}", {}, 9000) for n in range(size // 5)]
    rows = []
    with (
        ControlPlane(None, controllers=False, pinned=True) as plane,
        closing(plane.client()) as api,
    ):
        uvloop.run(load(plane, objects.Workload([objects.node(n) for n in range(size)], pending)))
        logs = (plane.directory / f"berth-{n}.log" for n in count())
        leader = _start(plane, next(logs))
        _time_a_bind(api)
        for ending in (signal.SIGKILL, signal.SIGTERM):
            outages, fencing = [], []
            for _ in range(repeats):
                standby = _start(plane, next(logs))
                time.sleep(random.uniform(4, 6))  # to warm up, and to end at any point of a renewal
                leader.process.send_signal(ending)
                outages.append(_time_a_bind(api))
                fencing.append(_fencing_seconds(standby.log))
                plane.processes.stop(leader)
                leader = standby
            rows.append(
                [
                    ending.name,
                    *(f"{each:.1f}" for each in (min(outages), max(outages), max(fencing))),
                ]
            )
    return table(["Leader gets", "Least, s", "Most, s", "Of which fencing, at most"], rows)


def _start(plane: ControlPlane, log: Path) -> Child:
    return plane.processes.start(BERTH, [*command(BERTH, plane), "--log-format=json"], log=log)


def _time_a_bind(api: Client) -> float:
    started = time.monotonic()
    time.sleep(0.1)  # so that the pod is not the old leader's last
    name = f"probe-{time.time_ns()}"
    api.request("POST", _PODS, objects.pod(name, {}))
    while "nodeName" not in api.request("GET", f"{_PODS}/{name}")["spec"]:
        time.sleep(0.05)
    return time.monotonic() - started


def _fencing_seconds(log: Path) -> float:
    entries = map(json.loads, log.read_text().splitlines())
    times = {entry["msg"].split()[0]: datetime.fromisoformat(entry["time"]) for entry in entries}
    return (times["Scheduling"] - times.get("fencing", times["Scheduling"])).total_seconds()
