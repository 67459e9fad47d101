"""Feeds an engine what nodes and pods use. A failing source leaves it with requests."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import NoReturn

from scheduler.adapters.usage.health import UsageHealth
from scheduler.adapters.usage.sifting import Sieve
from scheduler.adapters.usage.source import Source, UsageError
from scheduler.engine.events import Event, NodesMeasured, PodsMeasured
from scheduler.state.cluster import Cluster

NODES_INTERVAL, PODS_INTERVAL = 15.0, 60.0
PATIENCE_SECONDS = 2.0  # for the first reading of the nodes
_FIRST_RETRY = 1 / 15  # of the interval


class UsagePoller:
    def __init__(
        self,
        cluster: Cluster,
        health: UsageHealth,
        handle: Callable[[Event | None], None],
        now: Callable[[], float],
    ) -> None:
        self._cluster, self._health, self._handle, self._now = cluster, health, handle, now
        self.is_starting = True
        for reader in ("nodes", "pods"):
            health.expect(reader)

    @property
    def unmeasured_nodes(self) -> int:
        """Those that lack a reading while others have one."""
        readings = self._cluster.loads.readings
        return len(self._cluster.nodes.row_of.keys() - readings.keys()) if readings else 0

    async def run(self, source: Source, listed: Callable[[], Awaitable[object]]) -> None:
        """`listed` waits for the view, since the reading of an unknown pod is dropped."""

        async def read_pods() -> None:
            await listed()
            if not self._cluster.pods.by_key:  # so an empty answer would be no failure
                return
            async with aclosing(source.pods_in_parts()) as parts:
                async for part in parts:
                    self._handle(PodsMeasured(part, PODS_INTERVAL))

        async def read_nodes() -> None:
            try:
                self._handle(await self._nodes(source))
            except UsageError:
                self._handle(NodesMeasured({}))
                raise
            finally:
                self._stop_waiting()

        asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._stop_waiting)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(
                self._repeat("nodes", read_nodes, NODES_INTERVAL, "pods are placed by requests")
            )
            tasks.create_task(
                self._repeat("pods", read_pods, PODS_INTERVAL, "estimates are not renewed")
            )

    def _stop_waiting(self) -> None:
        if self.is_starting:
            self.is_starting = False
            self._handle(None)

    async def _nodes(self, source: Source) -> NodesMeasured:
        """The engine would silently drop what is stale by its own clock, or names no node."""
        found = await source.nodes()
        sieve, known = Sieve(source.name, self._now()), self._cluster.nodes.row_of
        fresh = {name: reading for name, reading in found.items() if sieve.keeps(reading)}
        sieve.raise_if_none("no reading of a node")
        if known and known.keys().isdisjoint(fresh):
            problem = "has readings only under names that are not those of this cluster's nodes"
            raise UsageError("empty", f"{source.name} {problem}")
        return NodesMeasured(fresh)

    async def _repeat(
        self, reader: str, read: Callable[[], Awaitable[None]], interval: float, consequence: str
    ) -> NoReturn:
        retry = _FIRST_RETRY * interval
        while True:
            started = self._now()
            try:
                await read()
            except UsageError as error:
                self._health.failed(reader, error, consequence)
                delay, retry = retry, min(2 * retry, interval)
            else:
                self._health.succeeded(reader)
                retry = _FIRST_RETRY * interval
                delay = max(retry, started + interval - self._now())
            await asyncio.sleep(delay)
