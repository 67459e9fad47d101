"""Requests about Jobs, to the hub or a member. Each raises an ApiError if it fails."""

import asyncio
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, OutcomeUnknown, Refused, name_request
from scheduler.adapters.kube.object_writes import ONLY_METADATA
from scheduler.analysis.federation.needs import Need
from scheduler.analysis.federation.standing import has_finalizer
from scheduler.model.federation.record import FINALIZER, Record, annotations_of
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.snapshot import Document

BOUND = "spec.nodeName!="
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_PATIENCE_SECONDS = 15.0
_decode = msgspec.json.Decoder(Document).decode


def has_code(error: ApiError, *codes: int) -> bool:
    return isinstance(error, Refused) and error.code in codes


async def read(client: ApiClient, job: Document) -> Document | None:
    """Whichever Job has this one's name there."""
    return await _find(client, _path(job))


async def read_own(client: ApiClient, job: Document, uid: str) -> Document | None:
    found = await read(client, job)
    return found if found and found["metadata"]["uid"] == uid else None


async def lookup(client: ApiClient, need: Need, namespace: str = "") -> Document | None:
    """Only its metadata is asked for, though RBAC has no lesser right than `get` for that."""
    if need.name in (".", "..") or "/" in need.name or "%" in need.name:
        return None  # no object can have that name, and the path would lead elsewhere
    scope = "" if need.kind == "Namespace" else f"/namespaces/{quote(namespace, '')}"
    path = f"/api/v1{scope}/{need.kind.lower()}s/{quote(need.name, '')}"
    return await _find(client, path, accept=ONLY_METADATA)


async def priority_classes(hub: ApiClient) -> list[Document]:
    return (await _ask(hub, "GET", "/apis/scheduling.k8s.io/v1/priorityclasses"))["items"] or []


async def has_pod(client: ApiClient, job: Document, which: str) -> bool:
    """`job` is the hub's, and `which` a field selector."""
    metadata = job["metadata"]
    query = {"labelSelector": f"{ORIGIN}={metadata['uid']}", "fieldSelector": which, "limit": 1}
    path = f"/api/v1/namespaces/{quote(metadata['namespace'], '')}/pods?{urlencode(query)}"
    return bool((await _ask(client, "GET", path)).get("items"))


async def create(client: ApiClient, copy: Document) -> Document:
    return await _ask(client, "POST", _path(copy).rpartition("/")[0], copy)


async def amend(client: ApiClient, copy: Document, spec: Document) -> Document:
    return await _patch(client, copy, {}, spec=spec)


async def mark(client: ApiClient, copy: Document, metadata: Document) -> Document:
    return await _patch(client, copy, metadata)


async def delete(client: ApiClient, copy: Document, *, only_as_seen: bool) -> None:
    """In the foreground, so that a copy which is gone has no pods either."""
    names = ("uid", "resourceVersion") if only_as_seen else ("uid",)
    preconditions = {name: copy["metadata"][name] for name in names}
    options = {"propagationPolicy": "Foreground", "preconditions": preconditions}
    await _ask(client, "DELETE", _path(copy), options)


async def store(hub: ApiClient, job: Document, record: Record) -> Document:
    """The Job has the finalizer while the record names a member."""
    metadata: Document = {"annotations": annotations_of(record)}
    if has_finalizer(job) != bool(record.member):
        metadata["finalizers"] = _other_finalizers(job) + [FINALIZER] * bool(record.member)
    return await _patch(hub, job, metadata)


async def let_go(hub: ApiClient, job: Document) -> Document:
    return await _patch(hub, job, {"finalizers": _other_finalizers(job)})


async def put_status(hub: ApiClient, job: Document, status: Document) -> Document:
    """Whole, since a merge would keep stale counts."""
    body = job | {"apiVersion": "batch/v1", "kind": "Job", "status": status}
    return await _ask(hub, "PUT", f"{_path(job)}/status", body)


def _other_finalizers(job: Document) -> list[str]:
    return [each for each in job["metadata"].get("finalizers") or () if each != FINALIZER]


def _path(job: Document) -> str:
    namespace, name = (quote(job["metadata"][field], "") for field in ("namespace", "name"))
    return f"/apis/batch/v1/namespaces/{namespace}/jobs/{name}"


async def _patch(
    client: ApiClient, job: Document, metadata: Document, **rest: Document
) -> Document:
    as_seen = {name: job["metadata"][name] for name in ("uid", "resourceVersion")}
    body = {"metadata": metadata | as_seen, **rest}
    return await _ask(
        client, "PATCH", _path(job), body, content_type="application/merge-patch+json"
    )


async def _find(client: ApiClient, path: str, **options: Any) -> Document | None:
    try:
        return await _ask(client, "GET", path, **options)
    except Refused as error:
        if error.code == HTTPStatus.NOT_FOUND and error.reason == "NotFound":  # not a proxy's 404
            return None
        raise


async def _ask(
    client: ApiClient, method: str, path: str, body: Document | None = None, **options: Any
) -> Document:
    payload = None if body is None else msgspec.json.encode(body)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            reply = await client.request(
                method, path, payload, as_leader=method != "GET", **options
            )
        return _decode(reply)
    except TimeoutError:
        raise OutcomeUnknown(f"{name_request(method, path)} got no reply in time") from None
    except (ValueError, RecursionError):
        raise OutcomeUnknown(f"the reply to {name_request(method, path)} cannot be read") from None
