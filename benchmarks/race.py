"""One contestant against one workload, on a control plane of its own."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import psutil
import uvloop

from benchmarks.contestants import CEILING, command
from benchmarks.objects import Json, Workload
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.adapters.kube.envelopes import EventReader, read_stub
from scheduler.adapters.kube.errors import read_status
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE, POD
from scheduler.model.quantity import parse_nanos
from scheduler.sandbox.control_plane import ControlPlane
from scheduler.sandbox.metrics_api import Meters
from scheduler.sandbox.metrics_server import serving_metrics

_LOADERS = 32
_SETTLE_SECONDS = 2.0
_SAMPLE_SECONDS = 0.1
_QUIET_SECONDS = 3.0  # this long without a new event, and the last one has been written
STALL_SECONDS = 120.0
PODS = "/api/v1/namespaces/default/pods"
_EVENTS = "/api/v1/namespaces/default/events"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Moment:
    """Both are counted from the start of the contestant's process."""

    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Result:
    pods_per_second: float
    first_bind: Moment
    last_bind: Moment
    last_event: Moment
    events: int
    peak_bytes: int
    faults: list[str]
    nodes_used: int


def race(contestant: str, workload: Workload) -> Result:
    with (
        ControlPlane(None, controllers=False, pinned=True) as plane,
        serving_metrics(plane, Meters(workload.readings)) if workload.readings else nullcontext(),
    ):
        return uvloop.run(_race(contestant, workload, plane))


async def _race(contestant: str, workload: Workload, plane: ControlPlane) -> Result:
    await load(plane, workload)
    async with ApiClient(load_credentials(plane.kubeconfig, None)) as client:
        version = (await get(client, f"{PODS}?limit=1"))["metadata"]["resourceVersion"]
        await asyncio.sleep(_SETTLE_SECONDS)
        meter = _Meter(contestant, workload.flags, plane)
        binds = asyncio.create_task(_follow_binds(client, version, len(workload.backlog), meter))
        while not (await asyncio.wait([binds], timeout=_SAMPLE_SECONDS))[0]:
            plane.processes.check()
            meter.read()
        first_bind, last_bind = binds.result()
        events, last_event = await _count_events(client, meter, last_bind)
        pods = (await get(client, PODS))["items"]
        judged = (await get(client, workload.judged))["items"] if workload.judged else []
    faults = [*overfilled(workload, pods), *workload.faults(pods, judged)]
    faults = faults if contestant != CEILING else []
    # Evictions come before the first bind, so a race with victims is timed from the start.
    seconds = last_bind.seconds - (0 if workload.residents else first_bind.seconds)
    rate = len(workload.backlog) / seconds
    used = len({pod["spec"]["nodeName"] for pod in pods})
    return Result(rate, first_bind, last_bind, last_event, events, meter.peak, faults, used)


class _Meter:
    """Starts the contestant, and reads its clocks and its memory."""

    def __init__(self, contestant: str, flags: list[str], plane: ControlPlane) -> None:
        arguments, log = [*command(contestant, plane), *flags], plane.directory / "contestant.log"
        self._started = time.monotonic()
        child = plane.processes.start(contestant, arguments, log=log)
        self._process = psutil.Process(child.process.pid)
        self.peak = 0

    def read(self) -> Moment:
        self.peak = max(self.peak, self._process.memory_info().rss)
        cpu = self._process.cpu_times()
        return Moment(time.monotonic() - self._started, cpu.user + cpu.system)


async def load(plane: ControlPlane, workload: Workload) -> None:
    async with ApiClient(load_credentials(plane.kubeconfig, None)) as client:
        await _create(client, workload)


async def _create(client: ApiClient, workload: Workload) -> None:
    async def create_each(path: str, objects: Iterator[Json]) -> None:
        for each in objects:
            await client.request("POST", path, json.dumps(each).encode())

    for definition in workload.definitions:
        await _define(client, definition)
    for path, objects in (
        (NODE.path, workload.nodes),
        *workload.others.items(),
        (PODS, workload.residents + workload.backlog),
    ):
        left = iter(objects)
        await asyncio.gather(*(create_each(path, left) for _ in range(_LOADERS)))


async def _define(client: ApiClient, definition: Json) -> None:
    await client.request("POST", _DEFINITIONS, json.dumps(definition).encode())
    path = f"{_DEFINITIONS}/{definition['metadata']['name']}"
    async with asyncio.timeout(STALL_SECONDS):
        while not any(
            (each["type"], each["status"]) == ("Established", "True")
            for each in (await get(client, path))["status"]["conditions"] or ()
        ):
            await asyncio.sleep(_SAMPLE_SECONDS)


async def _follow_binds(
    client: ApiClient, version: str, count: int, meter: _Meter
) -> tuple[Moment, Moment]:
    """It asks for a format in which no contestant watches, so none is spared the encoding."""
    path = f"{POD.path}?watch=true&fieldSelector=spec.nodeName%21%3D&resourceVersion="
    first = None
    while True:  # the server drops a watcher that falls behind
        reader = EventReader()
        async with client.stream(path + version, silence=STALL_SECONDS, accept=_METADATA) as read:
            while chunk := await read():
                for event in reader.feed(chunk):
                    if event.type == "ERROR":
                        raise BerthError(f"the watch failed: {read_status(event.object).message}")
                    version = read_stub(event.object).metadata.resource_version
                    if event.type == "ADDED":
                        first = first or meter.read()
                        if not (count := count - 1):
                            return first, meter.read()


async def _count_events(client: ApiClient, meter: _Meter, since: Moment) -> tuple[int, Moment]:
    count = None
    last = since
    while True:
        page = await get(client, f"{_EVENTS}?limit=1")
        now, before = meter.read(), count
        count = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
        if before is not None and count != before:
            last = now
        if now.seconds - last.seconds > _QUIET_SECONDS:
            return count, last
        await asyncio.sleep(_SAMPLE_SECONDS)


def overfilled(workload: Workload, pods: list[Json]) -> Iterator[str]:
    used: Counter[tuple[str, str]] = Counter()
    for spec in (pod["spec"] for pod in pods):
        for resource, quantity in spec["containers"][0]["resources"]["requests"].items():
            used[spec["nodeName"], resource] += parse_nanos(quantity)
    room = {node["metadata"]["name"]: node["status"]["allocatable"] for node in workload.nodes}
    for (node, resource), nanos in used.items():
        if nanos > parse_nanos(room[node][resource]):
            yield f"{node} is over its {resource}"


async def get(client: ApiClient, path: str) -> Json:
    reply: Json = json.loads(await client.request("GET", path))
    return reply
