"""One light request tells that a cluster answers, takes our credentials, and which it is."""

import asyncio

import msgspec
from msgspec import Raw

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled, Stub, read_stub
from scheduler.adapters.kube.errors import OutcomeUnknown, Unreachable

PATIENCE_SECONDS = 7.0
_GET = "/api/v1/namespaces/kube-system"
_LIST = "/api/v1/namespaces?fieldSelector=metadata.name%3Dkube-system"


class _Found(msgspec.Struct):
    items: tuple[Stub]


async def identify_hub(client: ApiClient) -> str:
    """As `identify`. The hub's role may get that one namespace, and a member's may list all."""
    return read_stub(Raw(await client.request("GET", _GET))).metadata.uid


async def identify(client: ApiClient) -> str:
    """The UID of its kube-system namespace."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            try:
                reply = await client.request("GET", _LIST)
            except OutcomeUnknown:  # one broken connection is chance
                reply = await client.request("GET", _LIST)
    except TimeoutError:
        text = f"the API server at {client.host} has not answered in {PATIENCE_SECONDS:g} s"
        raise Unreachable(text) from None
    try:
        uid = msgspec.json.decode(reply, type=_Found).items[0].metadata.uid
    except (msgspec.DecodeError, ValueError, RecursionError):
        uid = ""
    if not 0 < len(uid) <= 64:
        raise Garbled(f"{client.host} does not answer as an API server does; check its address")
    return uid
