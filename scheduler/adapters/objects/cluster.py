"""Reads a cluster once, with the user's own access. It sends nothing but GETs."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import msgspec
from msgspec import Raw

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.paging import Pager
from scheduler.adapters.objects.listings import (
    Listing,
    fallback_namespaces,
    is_forbidden,
    listings,
    why_missing,
)
from scheduler.model.kind import Json
from scheduler.model.snapshot import KINDS, Snapshot, type_of

CONCURRENT_KINDS = 8
MAX_RESTARTS = 3
"""Of a list whose pages expired before the last was read."""

Sequel = Callable[[ApiClient, Snapshot, str], Awaitable[None]]
"""Reads more with the same login, given the snapshot and the namespace."""

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_text = msgspec.json.Decoder(str).decode


def as_stored(kind: str, json: Json) -> tuple[str, bytes]:
    """The key and JSON of a listed object, which gains its kind and sheds its managedFields."""
    try:
        fields = _decode_fields(json)
        meta = _decode_fields(fields["metadata"])
        name, namespace = _decode_text(meta["name"]), _decode_text(meta.get("namespace", b'""'))
    except (msgspec.DecodeError, KeyError, ValueError):
        raise Garbled(f"the API server listed a {kind} that has no name") from None
    meta.pop("managedFields", None)
    whole = {**type_of(kind), **fields, "metadata": meta}
    return f"{namespace}/{name}" if namespace else name, msgspec.json.encode(whole)


async def take_snapshot(
    credentials: Credentials,
    namespace: str,
    on_page: Callable[[int], None] = lambda _: None,
    then: Sequel | None = None,
) -> Snapshot:
    """`on_page` is told how many objects have come so far."""
    async with ApiClient(credentials) as client:
        snapshot = await _Reading(client, namespace, on_page).run()
        if then is not None:
            await then(client, snapshot, namespace)
        return snapshot


class _Reading:
    def __init__(self, client: ApiClient, namespace: str, on_page: Callable[[int], None]) -> None:
        self._client, self._namespace, self._on_page = client, namespace, on_page
        self._snapshot = Snapshot(0.0, {kind: {} for kind in KINDS})
        self._turns = asyncio.Semaphore(CONCURRENT_KINDS)
        self._count = 0
        self._refusal: ApiError | None = None

    async def run(self) -> Snapshot:
        # Leases go first and alone: their age is judged against this moment, however long the rest
        # takes, and wrong credentials fail once.
        snapshot, started = self._snapshot, time.monotonic()
        await self._read("Lease")
        snapshot.taken_at = round(self._client.now() - (time.monotonic() - started), 3)
        tasks = [asyncio.create_task(self._read(kind)) for kind in KINDS if kind != "Lease"]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._refusal and {"Node", "Pod"} <= snapshot.missing.keys() and not self._count:
            raise self._refusal
        snapshot.missing = {k: snapshot.missing[k] for k in KINDS if k in snapshot.missing}
        return snapshot

    async def _read(self, kind: str) -> None:
        async with self._turns:
            try:
                if not await is_served(self._client, KINDS[kind]):
                    self._snapshot.unserved.add(kind)
                    return
            except Refused as error:
                if not is_forbidden(error):
                    raise
            if not await self._may_read(kind, ""):
                places = fallback_namespaces(kind, self._namespace)
                readable = [each for each in places if await self._may_read(kind, each)]
                self._snapshot.missing[kind] = why_missing(readable)

    async def _may_read(self, kind: str, namespace: str) -> bool:
        try:
            for listing in listings(kind, namespace):
                self._snapshot.of(kind).update(await self._list(listing))
        except Refused as error:
            if not is_forbidden(error):
                raise
            if kind == "Pod":
                self._refusal = error
            return False
        return True

    async def _list(self, listing: Listing) -> dict[str, Json]:
        pager, restarts = Pager(self._client, listing.path, listing.field_selector), 0
        while True:
            found: dict[str, Json] = {}
            try:
                async for page in pager.pages():
                    found.update(as_stored(listing.kind, item) for item in page.items or ())
                    self._count += len(page.items or ())
                    self._on_page(self._count)
            except Refused as error:
                if error.code != 410 or restarts == MAX_RESTARTS:
                    raise
                restarts, self._count = restarts + 1, self._count - len(found)
            else:
                return found
