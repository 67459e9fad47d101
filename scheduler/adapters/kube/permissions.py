"""Asks the API server whether a write would be allowed, before anything depends on it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError, OutcomeUnknown, Refused
from scheduler.model.errors import BerthError
from scheduler.model.kind import Kind

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class MissingPermissionError(BerthError):
    """The API server says that it would refuse a write."""


class Permission(NamedTuple):
    """In every namespace."""

    verb: str
    resource: str
    group: str = ""


BIND = Permission("create", "pods/binding")
REPORT = Permission("patch", "pods/status")
EVICT = Permission("delete", "pods")


async def to_patch(client: ApiClient, patched: Iterable[tuple[Kind[Any], str]]) -> list[Permission]:
    """For these kinds and subresources, as far as the cluster has them."""
    needed = []
    for kind, subresource in dict.fromkeys(patched):
        with suppress(ApiError, Garbled):  # the cause shows at the next request
            if await is_served(client, kind):
                resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
                needed.append(Permission("patch", resource, kind.group))
    return needed


class _Verdict(msgspec.Struct, rename="camel"):
    allowed: bool
    evaluation_error: str = ""


class _Review(msgspec.Struct):
    status: _Verdict


async def require(client: ApiClient, permissions: Iterable[Permission]) -> None:
    if grants := in_words(await denied(client, permissions)):
        raise MissingPermissionError(
            f"the API server would refuse Berth's writes; grant that user {grants} "
            "with a ClusterRole"
        )


async def denied(
    client: ApiClient, permissions: Iterable[Permission], namespace: str = ""
) -> list[Permission]:
    return [each for each in permissions if await is_denied(client, each, namespace)]


def in_words(permissions: Iterable[Permission]) -> str:
    return ", ".join(f"{each.verb} on {each.resource}" for each in permissions)


async def is_denied(client: ApiClient, permission: Permission, namespace: str = "") -> bool:
    verdict = await _review(client, permission, namespace)
    return verdict is not None and not verdict.allowed and not verdict.evaluation_error


async def is_granted(client: ApiClient, permission: Permission) -> bool:
    verdict = await _review(client, permission, "")
    return verdict is not None and verdict.allowed


async def _review(client: ApiClient, permission: Permission, namespace: str) -> _Verdict | None:
    resource, _, subresource = permission.resource.partition("/")
    attributes = {"verb": permission.verb, "resource": resource, "subresource": subresource}
    attributes |= {"group": permission.group, "namespace": namespace}
    body = msgspec.json.encode({"spec": {"resourceAttributes": attributes}})
    try:
        reply = await client.request("POST", _REVIEWS, body)
        return msgspec.json.decode(reply, type=_Review).status
    except (Refused, OutcomeUnknown, msgspec.DecodeError):
        return None  # a cluster may withhold reviews; any other cause shows at the next request
