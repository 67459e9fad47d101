"""One contestant against one workload, on a control plane of its own."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.contestants import CEILING, command
from benchmarks.loading import connect, create_all
from benchmarks.meter import Meter, Moment
from benchmarks.objects import Json, Workload
from benchmarks.stored import reopened, storing
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import EventReader, read_stub
from scheduler.adapters.kube.errors import read_status
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE, POD
from scheduler.model.quantity import parse_nanos
from scheduler.sandbox.control_plane import ControlPlane
from scheduler.sandbox.metrics_api import Meters
from scheduler.sandbox.metrics_server import serving_metrics

_SAMPLE_SECONDS = 0.1
_QUIET_SECONDS = 3.0  # this long without a new event, and the last one has been written
STALL_SECONDS = 120.0
PODS = "/api/v1/namespaces/default/pods"
_EVENTS = "/api/v1/namespaces/default/events"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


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


def races(turns: Iterable[str], workload: Workload) -> Iterator[tuple[str, Result]]:
    """One for each turn, all from the same stored cluster."""
    with stored(workload) as data:
        for contestant in turns:
            yield contestant, race(data, contestant, workload)


@contextmanager
def stored(workload: Workload) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        with storing(data := Path(scratch, "etcd")) as plane:
            uvloop.run(load(plane, workload))
        yield data


def race(data: Path, contestant: str, workload: Workload) -> Result:
    with (
        reopened(data) as plane,
        serving_metrics(plane, Meters(workload.readings)) if workload.readings else nullcontext(),
    ):
        return uvloop.run(_race(contestant, workload, plane))


async def _race(contestant: str, workload: Workload, plane: ControlPlane) -> Result:
    async with connect(plane.kubeconfig) as client:
        version = (await get(client, f"{PODS}?limit=1"))["metadata"]["resourceVersion"]
        arguments = [*command(contestant, plane), *workload.flags]
        meter = Meter(contestant, arguments, plane)
        binds = asyncio.create_task(_follow_binds(client, version, len(workload.backlog), meter))
        while not (await asyncio.wait([binds], timeout=_SAMPLE_SECONDS))[0]:
            plane.processes.check()
            meter.read()
        first_bind, last_bind = binds.result()
        if contestant == CEILING:  # which writes no events, and is not judged
            events, last_event, pods, faults = 0, last_bind, [], []
        else:
            events, last_event = await _count_events(client, meter, last_bind, workload)
            pods = (await get(client, PODS))["items"]
            judged = (await get(client, workload.judged))["items"] if workload.judged else []
            faults = [*overfilled(workload, pods), *workload.faults(pods, judged)]
    # Evictions come before the first bind, so a race with victims is timed from the start.
    seconds = last_bind.seconds - (0 if workload.residents else first_bind.seconds)
    rate = len(workload.backlog) / seconds
    used = len({pod["spec"]["nodeName"] for pod in pods})
    return Result(rate, first_bind, last_bind, last_event, events, meter.peak_bytes(), faults, used)


async def load(plane: ControlPlane, workload: Workload) -> None:
    async with connect(plane.kubeconfig) as client:
        for definition in workload.definitions:
            await _define(client, definition)
        for path, objects in (
            (NODE.path, workload.nodes),
            *workload.others.items(),
            (PODS, workload.residents + workload.backlog),
        ):
            await create_all(client, ((path, each) for each in objects))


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
    client: ApiClient, version: str, count: int, meter: Meter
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


async def _count_events(
    client: ApiClient, meter: Meter, since: Moment, workload: Workload
) -> tuple[int, Moment]:
    # Plain pods get one event each. Where more is written, only silence tells the end.
    expected = None if workload.residents or workload.judged else len(workload.backlog)
    count = None
    last = since
    while True:
        page = await get(client, f"{_EVENTS}?limit=1")
        now, before = meter.read(), count
        count = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
        if before is not None and count != before:
            last = now
        if count == expected or now.seconds - last.seconds > _QUIET_SECONDS:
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
