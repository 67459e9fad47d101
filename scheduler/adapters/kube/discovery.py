"""Whether a cluster has a kind. A list cannot tell, since RBAC refuses it before the 404."""

from http import HTTPStatus
from typing import Any

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import Refused
from scheduler.model.kind import Kind


class _Resource(msgspec.Struct):
    name: str


class _ResourceList(msgspec.Struct):
    resources: list[_Resource]


async def is_served(client: ApiClient, kind: Kind[Any]) -> bool:
    return not kind.optional or await lists_resource(client, kind.root, kind.plural)


async def lists_resource(client: ApiClient, root: str, name: str) -> bool:
    """`name` may be of a subresource, such as pods/resize."""
    try:
        reply = await client.request("GET", root)
        listed = msgspec.json.decode(reply, type=_ResourceList).resources
    except Refused as error:
        if error.code != HTTPStatus.NOT_FOUND:
            raise
        return False
    except (msgspec.DecodeError, RecursionError) as error:
        raise Garbled(f"the reply to GET {root} cannot be read: {error}") from None
    return any(each.name == name for each in listed)
