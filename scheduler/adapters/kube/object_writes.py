"""Patches of objects of any kind. Each raises an ApiError if it fails."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from msgspec import DecodeError
from msgspec.json import Decoder, encode

from scheduler.adapters.kube import verbatim
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Stub
from scheduler.adapters.kube.errors import OutcomeUnknown, Refused
from scheduler.framework.reservation import MergePatch
from scheduler.model.annotations import FENCE_ANNOTATION
from scheduler.model.kind import Kind

ONLY_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
_MERGE_PATCH = "application/merge-patch+json"
_decode_stub = Decoder(Stub).decode


async def patch(
    client: ApiClient, kind: Kind[Any], key: str, version: str, change: MergePatch
) -> str:
    """Only if the object has this version. Returns the next."""
    metadata = {**change.body.get("metadata", {}), "resourceVersion": version}
    path = path_of(kind, key, change.subresource)
    if change.body.keys() == {"metadata"} and not change.subresource:
        return await _patch_metadata(client, path, metadata)
    return await send_patch(client, path, {**change.body, "metadata": metadata}, _MERGE_PATCH)


async def touch(client: ApiClient, kind: Kind[Any], key: str) -> str:
    """Moves the object on from whatever version it has."""
    metadata = {"annotations": {FENCE_ANNOTATION: uuid4().hex}}
    return await _patch_metadata(client, path_of(kind, key), metadata)


async def _patch_metadata(client: ApiClient, path: str, metadata: Mapping[str, Any]) -> str:
    try:
        return await send_patch(client, path, {"metadata": metadata}, _MERGE_PATCH)
    except Refused as error:
        is_spurious = error.code == HTTPStatus.UNPROCESSABLE_ENTITY and "immutable" in error.message
        if not is_spurious or not metadata.keys() <= verbatim.CHANGEABLE:
            raise
    return _version_in(await verbatim.put_metadata(client, path, metadata, ONLY_METADATA), path)


async def send_patch(
    client: ApiClient, path: str, body: Mapping[str, Any], content_type: str
) -> str:
    reply = await client.request(
        "PATCH", path, encode(body), content_type=content_type, accept=ONLY_METADATA, as_leader=True
    )
    return _version_in(reply, path)


def _version_in(reply: bytes, path: str) -> str:
    try:
        return _decode_stub(reply).metadata.resource_version
    except (DecodeError, RecursionError):
        raise OutcomeUnknown(f"the reply to a change of {path} cannot be read") from None


def path_of(kind: Kind[Any], key: str, subresource: str = "") -> str:
    namespace, _, name = key.rpartition("/")
    scope = f"/namespaces/{quote(namespace, '')}" if namespace else ""
    path = f"{kind.root}{scope}/{kind.plural}/{quote(name, '')}"
    return f"{path}/{subresource}" if subresource else path
