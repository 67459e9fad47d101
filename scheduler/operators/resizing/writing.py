"""Carries out a decision. Each write names the version that the decision was made from."""

import logging
import time
from contextlib import suppress
from typing import Any

import msgspec

from scheduler.adapters.kube import permissions, pod_events, pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import lists_resource
from scheduler.adapters.kube.errors import ApiError
from scheduler.model.amounts import quantity
from scheduler.model.kinds import POD
from scheduler.model.resize_record import ANNOTATION
from scheduler.model.sizes import as_resources
from scheduler.operators.conditions import State
from scheduler.operators.resizing.deciding import Cause, Resize
from scheduler.operators.resizing.subject import Subject

log = logging.getLogger(__name__)

_RESIZE = permissions.Permission("patch", "pods/resize")
_PURPOSES = {
    Cause.USE: "to follow its use",
    Cause.OOM: "after an OOM kill",
    Cause.SIBLING_OOM: "after an OOM kill in its workload",
    Cause.INFEASIBLE: "to back out of a size that its node cannot give",
    Cause.RESTORE: "to restore it",
}


async def obstacle(client: ApiClient, namespace: str) -> State | None:
    """Asked first, so that no pod gets a record in vain."""
    if not await lists_resource(client, POD.root, _RESIZE.resource):
        return (
            "False",
            "NotSupported",
            "the API server has no pods/resize; it needs Kubernetes 1.33",
        )
    if await permissions.is_denied(client, _RESIZE, namespace):
        return (
            "False",
            "Forbidden",
            "Berth may not patch pods/resize; set resizing.apply=true in its chart",
        )
    return None


async def carry_out(client: ApiClient, subject: Subject, resize: Resize, policy: str) -> None:
    pod = subject.pod
    record = msgspec.json.encode(resize.record).decode()
    version = await pod_writes.annotate(client, pod, ANNOTATION, record)
    await pod_writes.resize(client, pod, version, _spec(subject, resize))
    note = f"ResizePolicy {policy}, {_PURPOSES[resize.cause]}: {_describe(subject, resize)}"
    log.info("resized %s by the %s", pod.key, note)
    with suppress(ApiError):  # the log has it
        await pod_events.post_event(client, pod, "Resized", note, time.time_ns(), "berth")


async def drop_record(client: ApiClient, subject: Subject) -> None:
    await pod_writes.annotate(client, subject.pod, ANNOTATION, None)


def _spec(subject: Subject, resize: Resize) -> dict[str, Any]:
    spec: dict[str, Any] = {}
    for each in subject.lasting:
        if sizes := {r: size for (name, r), size in resize.changes.items() if name == each.name}:
            entry = {"name": each.name, "resources": as_resources(sizes)}
            spec.setdefault(each.field, []).append(entry)
    return spec


def _describe(subject: Subject, resize: Resize) -> str:
    sizes = {each.name: each.sizes for each in subject.lasting}
    return ", ".join(
        f"{name} {resource} {side} {quantity(resource, old)} to {quantity(resource, new)}"
        for (name, resource), size in resize.changes.items()
        for side, old, new in zip(size._fields, sizes[name][resource], size, strict=True)
        if old != new
    )
