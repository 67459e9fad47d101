"""How tightly `--preset pack` and kube-scheduler pack, through a real API server."""

import asyncio
import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import uvloop

from benchmarks.contestants import ALL_NODES, GPU, MOST_ALLOCATED, PACK, UPSTREAM, command
from benchmarks.objects import Json, Workload
from benchmarks.packing_workloads import generated, gpus_of, openb
from benchmarks.race import PODS, STALL_SECONDS, get, load, overfilled, races
from benchmarks.report import table
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.model.errors import BerthError
from scheduler.sandbox.control_plane import ControlPlane

_POLL_SECONDS = 2.0


class Leftovers(NamedTuple):
    idle_gpus: int
    pending: int
    pending_small: int  # those that ask for one GPU or none


def idle_gpus(folder: Path, seed: int) -> str:
    rows = []
    for name, workload in openb(folder, seed).items():
        for contestant in (ALL_NODES, MOST_ALLOCATED, PACK):
            left = leftovers(workload, submit(contestant, workload))
            print(f"{name}, {contestant}: {left.idle_gpus:,} idle GPUs", file=sys.stderr)
            rows.append([name, contestant, *(f"{n:,}" for n in (len(workload.backlog), *left))])
    return table(["List", "Contestant", "Pods", "Idle GPUs", "Pending", "With 0 or 1 GPU"], rows)


def nodes_used(size: int, repeats: int, seed: int) -> str:
    rows = []
    for name, workload in generated(size, seed).items():
        for contestant in (UPSTREAM, MOST_ALLOCATED, PACK):
            runs = [run for _, run in races([contestant] * repeats, workload)]
            if faults := [fault for run in runs for fault in run.faults]:
                raise BerthError(f"{name}, {contestant}: {faults[0]}")
            used = median(run.nodes_used for run in runs)
            rate = median(run.pods_per_second for run in runs)
            print(f"{name}, {contestant}: {used:,.0f} nodes", file=sys.stderr)
            rows.append([name, contestant, f"{used:,.0f}", f"{rate:,.0f}"])
    return table(["Workload", "Contestant", "Nodes used", "Pods/s"], rows)


def leftovers(workload: Workload, pods: list[Json]) -> Leftovers:
    bound = [pod for pod in pods if pod["spec"].get("nodeName")]
    if fault := next(overfilled(workload, bound), None):
        raise BerthError(fault)
    pending = [gpus_of(pod) for pod in pods if not pod["spec"].get("nodeName")]
    gpus = sum(int(node["status"]["allocatable"][GPU]) for node in workload.nodes)
    small = sum(asked <= 1 for asked in pending)
    return Leftovers(gpus - sum(map(gpus_of, bound)), len(pending), small)


def submit(contestant: str, workload: Workload) -> list[Json]:
    """Creates the pods one by one. Returns them once each is bound or has been refused."""
    with ControlPlane(None, controllers=False, pinned=True) as plane:
        return uvloop.run(_submit(contestant, workload, plane))


async def _submit(contestant: str, workload: Workload, plane: ControlPlane) -> list[Json]:
    await load(plane, replace(workload, backlog=[]))
    log = plane.directory / "contestant.log"
    plane.processes.start(contestant, command(contestant, plane), log=log)
    async with ApiClient(load_credentials(plane.kubeconfig, None)) as client:
        for number, pod in enumerate(workload.backlog):
            await client.request("POST", PODS, json.dumps(pod).encode())
            if not number:  # the rest are to reach it by its watch, in order
                await _wait_for_answers(client, plane)
        await _wait_for_answers(client, plane)
        pods: list[Json] = (await get(client, PODS))["items"]
    return pods


async def _wait_for_answers(client: ApiClient, plane: ControlPlane) -> None:
    before, progressed = 0, time.monotonic()
    while True:
        unbound = (await get(client, f"{PODS}?fieldSelector=spec.nodeName%3D"))["items"]
        untried = sum(not _is_refused(pod) for pod in unbound)
        if not untried:
            return
        if untried != before:
            before, progressed = untried, time.monotonic()
        elif time.monotonic() - progressed > STALL_SECONDS:
            raise BerthError(f"{untried:,} pods were neither bound nor refused")
        plane.processes.check()
        await asyncio.sleep(_POLL_SECONDS)


def _is_refused(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", ())
    return any(each.get("reason") == "Unschedulable" for each in conditions)
