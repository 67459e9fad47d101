"""Fills a cluster through its API server."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from benchmarks.objects import Json
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials

T = TypeVar("T")
_LOADERS = 32


def connect(kubeconfig: Path) -> ApiClient:
    return ApiClient(load_credentials(kubeconfig, None))


async def create_all(client: ApiClient, objects: Iterable[tuple[str, Json]]) -> None:
    """Each object comes with the path of its collection."""
    await for_each(
        objects, lambda each: client.request("POST", each[0], json.dumps(each[1]).encode())
    )


async def for_each(
    items: Iterable[T], act: Callable[[T], Awaitable[object]], at_once: int = _LOADERS
) -> None:
    left = iter(items)

    async def work() -> None:
        for item in left:
            await act(item)

    await asyncio.gather(*(work() for _ in range(at_once)))
