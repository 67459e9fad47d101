"""A client that makes a scheduler's writes without deciding anything, and writes no events."""

import asyncio
import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import msgspec
import uvloop

from benchmarks.claiming import DRIVER
from benchmarks.workloads import VICTIMS_EACH
from scheduler.adapters.kube import object_writes, pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.adapters.kube.envelopes import read_page
from scheduler.framework.reservation import MergePatch
from scheduler.model.kinds import NODE, POD, RESOURCE_CLAIM
from scheduler.model.pod import Pod

CONNECTIONS = 64


async def bind_blindly(kubeconfig: Path) -> None:
    async with ApiClient(load_credentials(kubeconfig, None)) as client:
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


if __name__ == "__main__":
    uvloop.run(bind_blindly(Path(sys.argv[1])))
