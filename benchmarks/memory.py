"""Resident memory while pods with ever new labels and selectors come and go."""

import asyncio
import json
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from uuid import uuid4

import psutil
import uvloop

from benchmarks import objects
from benchmarks.contestants import BERTH, command
from benchmarks.objects import Json, Workload
from benchmarks.race import load
from benchmarks.report import table
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.config.load import load_config
from scheduler.engine.actions import Announce, Bind
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Gone, Seen
from scheduler.model.kinds import NODE, POD
from scheduler.sandbox.control_plane import ControlPlane

NODES, ALIVE, SAMPLES = 100, 200, 10

_PODS = "/api/v1/namespaces/default/pods"
_WRITERS = 8


def novel_pod(number: int) -> Json:
    """No label, selector or request repeats. One in ten fits nowhere."""
    labels = {"app": f"app-{number}", f"key-{number}": "x"}
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
    spread = {"labelSelector": {"matchLabels": {"app": labels["app"]}}, "maxSkew": 1}
    spread |= {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    return objects.pod(
        f"pod-{number}",
        labels,
        100 + number % 997,
        1 + number % 1009,
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        topologySpreadConstraints=[spread],
        nodeSelector={} if number % 10 else {f"pool-{number}": "x"},
        terminationGracePeriodSeconds=0,
    )


class EngineChurn:
    def __init__(self) -> None:
        settings = load_config(None).settings
        profile = replace(settings.profiles[0], name=objects.SCHEDULER_NAME)
        self._engine = Engine(replace(settings, profiles=(profile,)))
        self._numbers, self._alive = count(), deque[Json]()
        self.bound = 0
        for number in range(NODES):
            self._engine.handle(Seen(NODE, NODE.parse(_encode(objects.node(number)))), 0)

    def run(self, pods: int) -> None:
        engine = self._engine
        for _ in range(pods):
            pod, now = novel_pod(number := next(self._numbers)), number / 100
            self._alive.append(pod)
            engine.handle(Seen(POD, POD.parse(_encode(pod))), now)
            while engine.step(now):
                pass
            for action in engine.take_actions():
                if not isinstance(action, Announce):
                    engine.handle(Done(action, "next"), now)
                if isinstance(action, Bind):
                    self.bound += 1
                    pod["spec"]["nodeName"] = action.node
                    engine.handle(Seen(POD, POD.parse(_encode(pod))), now)
            if len(self._alive) > ALIVE:
                engine.handle(Gone(POD, POD.parse(_encode(self._alive.popleft()))), now)


def bytes_per_running_pod(nodes: int) -> int:
    """With 30 pods on each node, in workloads of 50 that each have an anti-affinity term."""
    engine, pods = Engine(load_config(None).settings), 30 * nodes
    for number in range(nodes):
        engine.handle(Seen(NODE, NODE.parse(_encode(objects.node(number)))), 0)
    before = psutil.Process().memory_info().rss
    for number in range(pods):
        pod = novel_pod(number // 50)
        pod["metadata"] |= {"name": f"running-{number:012}", "uid": str(uuid4())}
        pod["spec"]["nodeName"] = objects.node(number % nodes)["metadata"]["name"]
        engine.handle(Seen(POD, POD.parse(_encode(pod))), 0)
    return (psutil.Process().memory_info().rss - before) // pods


def measure(size: int, repeats: int) -> str:
    """At the default size: 200,000 pods through the engine, and 20,000 through `berth run`."""
    churn, in_engine = EngineChurn(), []
    for _ in range(SAMPLES):
        churn.run(40 * size // SAMPLES)
        in_engine.append(psutil.Process().memory_info().rss)
    with ControlPlane(None, controllers=False, pinned=True) as plane:
        live = uvloop.run(_live(plane, 4 * size))
    rows = [
        [name, *(f"{each / 2**20:.1f}" for each in samples)]
        for name, samples in ((f"{40 * size:,}, engine", in_engine), (f"{4 * size:,}, live", live))
    ]
    heads = ["Pods; MiB after", *(f"{100 * n // SAMPLES}%" for n in range(1, SAMPLES + 1))]
    return f"{table(heads, rows)}\n\nEach running pod takes {bytes_per_running_pod(size):,} bytes."


async def _live(plane: ControlPlane, pods: int) -> list[int]:
    await load(plane, Workload([objects.node(n) for n in range(NODES)], []))
    child = plane.processes.start(BERTH, command(BERTH, plane), log=plane.directory / "berth.log")
    samples = []

    async def churn(client: ApiClient, numbers: Iterator[int]) -> None:
        for number in numbers:
            await client.request("POST", _PODS, _encode(novel_pod(number)))
            if number >= ALIVE:
                oldest = f"{_PODS}/pod-{number - ALIVE}"
                while b'"PodScheduled"' not in await client.request("GET", oldest):
                    plane.processes.check()
                    await asyncio.sleep(0.05)  # or pods would go before Berth had placed them
                await client.request("DELETE", oldest)

    async with ApiClient(load_credentials(plane.kubeconfig, None)) as client:
        for sample in range(SAMPLES):
            numbers = iter(range(sample * pods // SAMPLES, (sample + 1) * pods // SAMPLES))
            await asyncio.gather(*(churn(client, numbers) for _ in range(_WRITERS)))
            plane.processes.check()
            samples.append(psutil.Process(child.process.pid).memory_info().rss)
    return samples


def _encode(manifest: Json) -> bytes:
    return json.dumps(manifest).encode()
