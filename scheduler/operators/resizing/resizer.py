"""The operator: kopf says which namespaces have policies, and when one has changed."""

import asyncio
from typing import Any, NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.usage.choosing import UsageSettings, open_source
from scheduler.adapters.usage.health import UsageHealth
from scheduler.model.kind import Kind
from scheduler.model.resize_policy import RESIZE_POLICY
from scheduler.operators.hosting import Body
from scheduler.operators.resizing.learning import SharedSource
from scheduler.operators.resizing.tending import Tender, Version

REQUESTS_A_SECOND = 50


class Resizer:
    kinds = (RESIZE_POLICY,)

    def __init__(
        self, usage: UsageSettings, health: UsageHealth, version: Version, client: ApiClient
    ) -> None:
        self._usage, self._health, self._version, self._client = usage, health, version, client
        client.limit(REQUESTS_A_SECOND)
        self._generations: dict[str, int] = {}  # by uid
        self._news: asyncio.Queue[str] = asyncio.Queue()  # namespaces
        self._tenders: dict[str, Tender] = {}

    def observe(self, kind: Kind[Any], body: Body, *, is_gone: bool) -> None:
        metadata = body["metadata"]
        if self._generations.pop(metadata["uid"], None) != metadata["generation"] or is_gone:
            self._news.put_nowait(metadata["namespace"])
        if not is_gone:
            self._generations[metadata["uid"]] = metadata["generation"]

    async def run(self) -> NoReturn:
        async with open_source(self._usage, self._client) as source, asyncio.TaskGroup() as tasks:
            shared = SharedSource(source, self._health, self._client.now)
            while True:
                namespace = await self._news.get()
                if namespace not in self._tenders:
                    tender = Tender(namespace, self._client, shared, self._version)
                    self._tenders[namespace] = tender
                    tasks.create_task(self._tend(namespace))
                self._tenders[namespace].wake.set()

    async def _tend(self, namespace: str) -> None:
        await self._tenders[namespace].run()
        if self._tenders.pop(namespace).wake.is_set():  # a policy came as it was ending
            self._news.put_nowait(namespace)
