"""Kubernetes Events about pods, in the form that kube-scheduler gives them."""

import socket
from datetime import UTC, datetime
from functools import cache
from urllib.parse import quote

from msgspec.json import encode

from scheduler.adapters.kube.client import ApiClient
from scheduler.engine.actions import Announce
from scheduler.model.pod import Pod

_MAX_NOTE_BYTES = 1024
_MAX_INSTANCE = 128
_MAX_NAME_PREFIX = 230
_TYPE_AND_ACTION = {
    "Scheduled": ("Normal", "Binding"),
    "FailedScheduling": ("Warning", "Scheduling"),
    "Preempted": ("Normal", "Preempting"),
    "Resized": ("Normal", "Resizing"),
    "Released": ("Warning", "Releasing"),
    "QueueDeleted": ("Warning", "Queueing"),
    "LocalityHintIgnored": ("Warning", "Scheduling"),
}
_hostname = cache(socket.gethostname)


async def create_event(client: ApiClient, event: Announce, time_ns: int) -> None:
    controller = (event.related or event.pod).scheduler_name
    await post_event(
        client, event.pod, event.reason, event.note, time_ns, controller, related=event.related
    )


async def post_event(
    client: ApiClient,
    pod: Pod,
    reason: str,
    note: str,
    time_ns: int,
    controller: str,
    *,
    related: Pod | None = None,
) -> None:
    about, other = _reference(pod), _reference(related) if related else None
    sort = _TYPE_AND_ACTION[reason]
    await post_about(client, about, sort, reason, note, time_ns, controller, related=other)


async def post_about(
    client: ApiClient,
    about: dict[str, str],
    type_and_action: tuple[str, str],
    reason: str,
    note: str,
    time_ns: int,
    controller: str,
    *,
    related: dict[str, str] | None = None,
) -> None:
    """The name comes from the object and the time, so a repeat is refused rather than doubled."""
    kind, action = type_and_action
    body = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"name": f"{about['name'][:_MAX_NAME_PREFIX].rstrip('.-')}.{time_ns:x}"},
        "eventTime": datetime.fromtimestamp(time_ns / 1e9, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "reportingController": controller,
        "reportingInstance": f"{controller}-{_hostname()}"[:_MAX_INSTANCE],
        "type": kind,
        "action": action,
        "reason": reason,
        "note": _shorten(note),
        "regarding": about,
        "related": related,
    }
    path = f"/apis/events.k8s.io/v1/namespaces/{quote(about['namespace'], '')}/events"
    await client.request("POST", path, encode(body))


def _reference(pod: Pod) -> dict[str, str]:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": pod.namespace,
        "name": pod.name,
        "uid": pod.uid,
        "resourceVersion": pod.version,
    }


def _shorten(note: str) -> str:
    encoded, ellipsis = note.encode(), " ..."
    if len(encoded) <= _MAX_NOTE_BYTES:
        return note
    return encoded[: _MAX_NOTE_BYTES - len(ellipsis)].decode(errors="ignore") + ellipsis
