"""Asks the API server who holds a token, and whether they may read a path."""

from typing import Any

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import OutcomeUnknown

_TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


class User(msgspec.Struct):
    username: str = ""
    uid: str = ""
    groups: list[str] | None = None
    extra: dict[str, list[str]] | None = None


class _Status(msgspec.Struct):
    authenticated: bool = False
    user: User = msgspec.field(default_factory=User)
    allowed: bool = False


class _Review(msgspec.Struct):
    status: _Status


async def authenticate(client: ApiClient, token: str) -> User | None:
    status = await _review(client, _TOKEN_REVIEWS, {"token": token})
    return status.user if status.authenticated else None


async def may_get(client: ApiClient, user: User, path: str) -> bool:
    who = {"user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra}
    asked = {"nonResourceAttributes": {"verb": "get", "path": path}}
    return (await _review(client, _ACCESS_REVIEWS, who | asked)).allowed


async def _review(client: ApiClient, collection: str, spec: dict[str, Any]) -> _Status:
    """Unthrottled, so that a backlog of binds does not hide the metrics."""
    reply = await client.request(
        "POST", collection, msgspec.json.encode({"spec": spec}), throttled=False
    )
    try:
        return msgspec.json.decode(reply, type=_Review).status
    except (msgspec.DecodeError, RecursionError):
        raise OutcomeUnknown(f"the reply to POST {collection} cannot be read") from None
