"""The requests that a scheduler makes about pods. Each raises an ApiError if it fails."""

import time
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from msgspec.json import encode

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.object_writes import ONLY_METADATA, path_of, send_patch
from scheduler.model.annotations import FENCE_ANNOTATION
from scheduler.model.kinds import POD
from scheduler.model.pod import PREEMPTION_REASON, Pod
from scheduler.model.timestamps import timestamp

_PREEMPTING = "preempting to accommodate a higher priority pod"
_PATCH = "application/strategic-merge-patch+json"


async def bind(
    client: ApiClient, pod: Pod, node: str, annotations: Mapping[str, str] | None = None
) -> None:
    metadata = {"name": pod.name, "uid": pod.uid, "resourceVersion": pod.version}
    binding = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {**metadata, "annotations": dict(annotations)} if annotations else metadata,
        "target": {"kind": "Node", "name": node},
    }
    await client.request("POST", path_of(POD, pod.key, "binding"), encode(binding), as_leader=True)


async def fence(client: ApiClient, pod: Pod) -> str:
    """Moves the pod on from this version, and returns the next. The value is new by design."""
    metadata = {"resourceVersion": pod.version, "annotations": {FENCE_ANNOTATION: pod.version}}
    return await _patch_status(client, pod, {"metadata": metadata})


async def touch(client: ApiClient, pod: Pod) -> str:
    """Like `fence`, but from whatever version the pod has by now."""
    metadata = {"uid": pod.uid, "annotations": {FENCE_ANNOTATION: uuid4().hex}}
    return await _patch_status(client, pod, {"metadata": metadata})


async def report(client: ApiClient, pod: Pod, reason: str, message: str, nominated: str) -> str:
    """Returns the pod's next version. Without the precondition it could land on a bound pod."""
    condition = _condition(pod, "PodScheduled", "False", reason, message)
    if pod.unscheduled is not None and pod.unscheduled.status == "False":
        del condition["lastTransitionTime"]
    status = {"conditions": [condition], "nominatedNodeName": nominated or None}
    patch = {"metadata": {"resourceVersion": pod.version}, "status": status}
    return await _patch_status(client, pod, patch)


async def mark_preempted(client: ApiClient, pod: Pod, scheduler_name: str, why: str = "") -> None:
    """The UID cannot be changed, so a namesake refuses the patch."""
    message = f"{scheduler_name}: {why or _PREEMPTING}"
    condition = _condition(pod, "DisruptionTarget", "True", PREEMPTION_REASON, message)
    patch = {"metadata": {"uid": pod.uid}, "status": {"conditions": [condition]}}
    await _patch_status(client, pod, patch)


async def annotate(client: ApiClient, pod: Pod, name: str, value: str | None) -> str:
    """Through the status, so it needs no right to change a pod's spec. None removes it."""
    metadata = {"resourceVersion": pod.version, "annotations": {name: value}}
    return await _patch_status(client, pod, {"metadata": metadata})


async def resize(client: ApiClient, pod: Pod, version: str, spec: Mapping[str, Any]) -> None:
    patch = {"metadata": {"resourceVersion": version}, "spec": spec}
    await send_patch(client, path_of(POD, pod.key, "resize"), patch, _PATCH)


async def delete(client: ApiClient, pod: Pod) -> None:
    """With the pod's own grace period."""
    options = {"preconditions": {"uid": pod.uid}}
    await client.request(
        "DELETE", path_of(POD, pod.key), encode(options), accept=ONLY_METADATA, as_leader=True
    )


def _condition(pod: Pod, kind: str, status: str, reason: str, message: str) -> dict[str, Any]:
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "observedGeneration": pod.generation,
        "lastTransitionTime": timestamp(time.time()),
    }


async def _patch_status(client: ApiClient, pod: Pod, patch: dict[str, Any]) -> str:
    return await send_patch(client, path_of(POD, pod.key, "status"), patch, _PATCH)
