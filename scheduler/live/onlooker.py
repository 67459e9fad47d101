"""Keeps a World as the cluster is, with the user's own access. It sends nothing but GETs."""

import asyncio
import time
from collections.abc import Callable, Iterable

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.errors import ApiError
from scheduler.adapters.kube.watch import Follower
from scheduler.adapters.objects.listings import (
    Listing,
    fallback_namespaces,
    is_forbidden,
    listings,
    why_missing,
)
from scheduler.analysis.world import World
from scheduler.live.heap import keep_trimmed
from scheduler.live.lifetime import first_of
from scheduler.live.onlooker_mirror import Mirror
from scheduler.model.kind import Object
from scheduler.model.snapshot import KINDS

POLL_SECONDS = 10.0
"""Between lists of what may not be watched. It is shorter than a scheduler's Lease."""
_POLL_SHARE, _MAX_PAUSE = 0.05, 600.0
_TICK_SECONDS = 1.0
_ASLEEP_SECONDS = 30.0


class Onlooker:
    def __init__(
        self,
        client: ApiClient,
        world: World,
        namespace: str,
        changed: Callable[[], None],
        kinds: Iterable[str] = KINDS,
    ) -> None:
        """What may not be listed across the cluster is tried in `namespace`."""
        self._client, self._world, self._namespace = client, world, namespace
        self._changed = changed
        self._mirrors: dict[Listing, Mirror] = {}
        self._followers: dict[Listing, Follower[Object]] = {}
        self._refusals: dict[str, ApiError] = {}
        for kind in kinds:
            for listing in listings(kind):
                self._add(listing)

    @property
    def mirrors(self) -> list[Mirror]:
        return list(self._mirrors.values())

    @property
    def is_loading(self) -> bool:
        return not all(mirror.lists for mirror in self._mirrors.values())

    @property
    def has_answered(self) -> bool:
        """Whether the nodes or the pods have begun to come."""
        return any(m.has_begun for m in self._mirrors.values() if m.kind in ("Node", "Pod"))

    async def run(self) -> None:
        """Until cancelled. Raises a BerthError only if it cannot get started."""
        trimming = asyncio.create_task(keep_trimmed())
        try:
            await self.follow()
        finally:
            trimming.cancel()

    async def follow(self) -> None:
        """`run`, for one of several in a process, which has its heap trimmed by someone else."""
        await first_of(self._follow_all(), self._keep_time())

    def succeed(self, predecessor: "Onlooker") -> None:
        """Takes over its World, from which the first lists remove what has gone since."""
        self._world.snapshot.missing.clear()
        for listing, old in predecessor._mirrors.items():
            if listing in self._mirrors:
                self._mirrors[listing].inherit(old)
            else:
                old.clear()

    async def _follow_all(self) -> None:
        try:
            async with asyncio.TaskGroup() as self._tasks:
                for listing in self._mirrors:
                    self._tasks.create_task(self._follow(listing))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    def _add(self, listing: Listing) -> None:
        self._mirrors[listing] = Mirror(self._world, listing, self._changed)

    async def _follow(self, listing: Listing) -> None:
        mirror, kind = self._mirrors[listing], KINDS[listing.kind]
        while True:
            started = time.monotonic()
            follower = self._followers[listing] = Follower(
                self._client,
                kind,
                mirror,
                annotations=self._world.keeps_annotations,
                keep_json=mirror.keep_json,
                path=listing.path,
                field_selector=listing.field_selector,
            )
            lists_before = mirror.lists
            try:
                await follower.run()
            except (ApiError, Garbled) as error:
                refusal = error if isinstance(error, ApiError) and is_forbidden(error) else None
                if not mirror.lists:
                    if refusal is None:
                        raise
                    self._do_without(listing, refusal)
                    return
            pause = POLL_SECONDS
            if mirror.lists > lists_before:
                mirror.is_polled, mirror.down_since = True, None
                if listing.kind != "Lease":
                    pause = min(max(pause, (time.monotonic() - started) / _POLL_SHARE), _MAX_PAUSE)
            else:
                mirror.interrupted(kind)
            await asyncio.sleep(pause)

    def _do_without(self, listing: Listing, refusal: ApiError) -> None:
        kind = listing.kind
        self._mirrors.pop(listing).clear()
        del self._followers[listing]
        self._refusals.setdefault(kind, refusal)
        for namespace in [] if listing.namespace else fallback_namespaces(kind, self._namespace):
            narrower = listing._replace(namespace=namespace)
            self._add(narrower)
            self._tasks.create_task(self._follow(narrower))
        left = dict.fromkeys(each.namespace for each in self._mirrors if each.kind == kind)
        self._world.snapshot.missing[kind] = why_missing([each for each in left if each])
        self._changed()
        if not any(each.kind in ("Node", "Pod") for each in self._mirrors):
            raise self._refusals["Pod"]

    async def _keep_time(self) -> None:
        """Time stands still while Leases are not heard of, or schedulers would seem to die."""
        last = time.time()
        while True:
            now = time.time()
            if now - last > _ASLEEP_SECONDS:  # a laptop's connections seldom outlive its sleep
                for follower in self._followers.values():
                    follower.reconnect()
            elif not any(m.down_since for m in self._mirrors.values() if m.kind == "Lease"):
                self._world.snapshot.taken_at = self._client.now()
            last = now
            await asyncio.sleep(_TICK_SECONDS)
