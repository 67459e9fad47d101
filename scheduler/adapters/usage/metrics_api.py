"""Present use from metrics.k8s.io, which has no pages, no watch and no history."""

import asyncio
import math
import string
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing
from datetime import datetime
from functools import lru_cache
from urllib.parse import quote

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import OutcomeUnknown, Refused
from scheduler.adapters.usage.long_lists import LongList
from scheduler.adapters.usage.sifting import Sieve
from scheduler.adapters.usage.source import NODES_SECONDS, PODS_SECONDS, Source, UsageError
from scheduler.model.duration import parse_duration
from scheduler.model.errors import BerthError
from scheduler.model.quantity import NANOS, parse_nanos
from scheduler.model.usage import NodeReadings, PodReadings, Reading, Series
from scheduler.model.wire import Wire

_ROOT = "/apis/metrics.k8s.io/v1beta1"
_NAME = "the metrics API"


class _Usage(Wire, frozen=True):
    cpu: str = ""
    memory: str = ""


class _Container(Wire, frozen=True):
    name: str = ""
    usage: _Usage | None = None


class _Names(Wire, frozen=True):
    name: str = ""
    namespace: str = ""


class _Item(Wire, frozen=True):
    metadata: _Names
    timestamp: str | None = None
    window: str | None = None
    usage: _Usage | None = None
    containers: list[_Container] | None = None


class _List(Wire, frozen=True):
    items: list[_Item] | None


class MetricsApi(Source):
    def __init__(self, client: ApiClient) -> None:
        self._client = client

    @property
    def name(self) -> str:
        return _NAME

    @property
    def has_history(self) -> bool:
        return False

    async def nodes(self) -> NodeReadings:
        found: dict[str, Reading] = {}
        async for items in self._list("nodes", NODES_SECONDS):
            found |= {item.metadata.name: _reading(item, item.usage) for item in items}
        sieve = Sieve(_NAME, self._client.now())
        found = {name: reading for name, reading in found.items() if sieve.keeps(reading)}
        sieve.raise_if_none("no reading of a node")
        return found

    async def pods_in_parts(
        self, namespace: str | None = None
    ) -> AsyncGenerator[PodReadings, None]:
        path = "pods" if namespace is None else f"namespaces/{quote(namespace, safe='')}/pods"
        sieve = None
        async with aclosing(self._list(path, PODS_SECONDS)) as lists:
            async for items in lists:
                sieve = sieve or Sieve(_NAME, self._client.now())  # the reply has told the time
                part: dict[str, dict[str, Reading]] = {}
                for item in items:
                    key = f"{item.metadata.namespace}/{item.metadata.name}"
                    for container in item.containers or ():
                        if sieve.keeps(reading := _reading(item, container.usage)):
                            part.setdefault(key, {})[container.name] = reading
                yield part
        assert sieve is not None
        sieve.raise_if_none("no reading of a pod")

    def history(self, namespace: str, start: float, end: float) -> AsyncIterator[Series]:
        raise UsageError("empty", f"{_NAME} keeps no history; give --prometheus")

    async def _list(self, path: str, seconds: float) -> AsyncGenerator[list[_Item], None]:
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout_at(deadline):
                    reply = self._client.stream(f"{_ROOT}/{path}", silence=2 * seconds)
                    read = await stack.enter_async_context(reply)
                async for part in LongList(_List, _NAME).parts(read, deadline):
                    yield part.items or []
        except TimeoutError:
            raise UsageError("slow", f"{_NAME} gave no full answer in {seconds:g} s") from None
        except UsageError:
            raise
        except BerthError as error:
            raise UsageError("down", _explain(error)) from None


def _explain(error: BerthError) -> str:
    match error:
        case Refused(code=404):
            return "the cluster has no metrics API; install metrics-server, or give --prometheus"
        case OutcomeUnknown(code=503):
            return f"{_NAME} is unavailable; check the APIService v1beta1.metrics.k8s.io"
    return str(error)


def _reading(item: _Item, usage: _Usage | None) -> Reading:
    """What cannot be read is NaN."""
    try:
        at = datetime.fromisoformat(item.timestamp or "").timestamp()
        usage = usage or _Usage()
        return Reading(at, _window(item.window), 1000 * _units(usage.cpu), _units(usage.memory))
    except (ValueError, OverflowError):
        return Reading(math.nan, 0.0, math.nan, math.nan)


@lru_cache(maxsize=256)
def _window(text: str | None) -> float:
    return max(0.0, parse_duration(text or "") or 0.0)


def _units(quantity: str) -> float:
    """Only the suffix goes through the shared cache: the numbers are never the same twice."""
    number = quantity.rstrip(string.ascii_letters)
    return float(number) * parse_nanos(f"1{quantity[len(number) :]}") / NANOS
