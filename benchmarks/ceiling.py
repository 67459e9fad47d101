"""A client that makes a scheduler's writes without deciding anything, and writes no events."""

import asyncio
import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import msgspec
import uvloop

from benchmarks.claiming import DRIVER
from benchmarks.loading import connect
from benchmarks.production.apps import STUCK_PREFIX
from benchmarks.workloads import VICTIMS_EACH
from scheduler.adapters.kube import object_writes, pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import read_page
from scheduler.adapters.kube.listing import list_objects
from scheduler.adapters.kube.watch import Follower
from scheduler.framework.reservation import MergePatch
from scheduler.model.kinds import NODE, POD, RESOURCE_CLAIM
from scheduler.model.pod import Pod

CONNECTIONS = 64
FOLLOW = "--follow"


async def bind_blindly(kubeconfig: Path) -> None:
    async with connect(kubeconfig) as client:
        pages = await asyncio.gather(*(client.request("GET", kind.path) for kind in (NODE, POD)))
        nodes = [NODE.parse(item).name for item in read_page(pages[0]).items or ()]
        on_node: dict[str, list[Pod]] = {}
        for pod in map(POD.parse, read_page(pages[1]).items or ()):
            on_node.setdefault(pod.node_name, []).append(pod)
        work = zip(on_node[""], cycle(nodes))
        await asyncio.gather(*(_place_each(client, work, on_node) for _ in range(CONNECTIONS)))
    await asyncio.Future()  # like a scheduler, it stays to be measured


async def _place_each(
    client: ApiClient, work: Iterator[tuple[Pod, str]], on_node: dict[str, list[Pod]]
) -> None:
    for pod, node in work:
        version = pod.version
        if victims := on_node.get(node, [])[:VICTIMS_EACH]:
            version = await pod_writes.report(client, pod, "Unschedulable", "no room", node)
        for victim in victims:
            await pod_writes.mark_preempted(client, victim, pod.scheduler_name)
            await pod_writes.delete(client, victim)
        for use in pod.device_claims:
            await _allocate(client, use.claim, pod, node)
        await pod_writes.bind(client, msgspec.structs.replace(pod, version=version), node)


async def _allocate(client: ApiClient, claim: str, pod: Pod, node: str) -> None:
    result = {"request": "gpu", "driver": DRIVER, "pool": node, "device": "gpu-1"}
    consumer = {"resource": "pods", "name": pod.name, "uid": pod.uid}
    status = {"allocation": {"devices": {"results": [result]}}, "reservedFor": [consumer]}
    finalizer = {"metadata": {"finalizers": ["resource.kubernetes.io/delete-protection"]}}
    for change in (MergePatch(finalizer), MergePatch({"status": status}, "status")):
        await object_writes.patch(client, RESOURCE_CLAIM, claim, "", change)


async def bind_as_they_come(kubeconfig: Path) -> None:
    """It watches only pending pods, and knows by name those that never fit."""
    async with connect(kubeconfig) as client:
        nodes = cycle([node.name for node in await list_objects(client, NODE, None)])
        arrivals: asyncio.Queue[Pod] = asyncio.Queue()

        async def bind_each() -> None:
            while True:
                await pod_writes.bind(client, await arrivals.get(), next(nodes))

        follower = Follower(client, POD, _Arrivals(arrivals), field_selector="spec.nodeName=")
        await asyncio.gather(follower.run(), *(bind_each() for _ in range(CONNECTIONS)))


class _Arrivals:
    def __init__(self, queue: asyncio.Queue[Pod]) -> None:
        self._queue = queue
        self._seen: set[str] = set()

    def seen(self, _: object, pod: Pod) -> None:
        if not pod.name.startswith(STUCK_PREFIX) and pod.uid not in self._seen:
            self._seen.add(pod.uid)
            self._queue.put_nowait(pod)

    def _ignore(self, *_: object) -> None:
        pass

    listing = listed = gone = unreadable = served = interrupted = resumed = _ignore


if __name__ == "__main__":
    uvloop.run((bind_as_they_come if FOLLOW in sys.argv else bind_blindly)(Path(sys.argv[1])))
