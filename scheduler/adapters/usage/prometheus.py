"""Present and past use from Prometheus."""

import math
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

import numpy as np

from scheduler.adapters.kube.transport import MAX_REPLY_BYTES
from scheduler.adapters.usage.long_lists import TooMuchError
from scheduler.adapters.usage.prometheus_client import Labels, PrometheusClient, Result
from scheduler.adapters.usage.queries import Queries, fill
from scheduler.adapters.usage.sifting import Sieve
from scheduler.adapters.usage.source import NODES_SECONDS, PODS_SECONDS, Source, UsageError
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.usage import NodeReadings, PodReadings, Reading, Series

# An answer bears the time of the query, not of the sample, so this is also what bounds its age.
WINDOW_SECONDS = 120
STEP_SECONDS = 300
RANGE_SECONDS = 60.0  # for an answer
_MOST_STEPS = 288  # of one query: a day, far below Prometheus's 11,000
_FEWEST_SLOW_STEPS = 18  # if so few take too long, size is not the cause
_SCALES = {CPU: 1000.0, MEMORY: 1.0}


class Prometheus(Source):
    def __init__(self, client: PrometheusClient, queries: Queries) -> None:
        self._client = client
        self._queries = {
            "nodeCpu": queries.node_cpu,
            "nodeMemory": queries.node_memory,
            "containerCpu": queries.container_cpu,
            "containerMemory": queries.container_memory,
        }

    @property
    def name(self) -> str:
        return self._client.name

    @property
    def has_history(self) -> bool:
        return True

    async def nodes(self) -> NodeReadings:
        return {
            labels.node: reading
            async for part in self._present("node", None, NODES_SECONDS)
            for labels, reading in part
        }

    async def pods_in_parts(
        self, namespace: str | None = None
    ) -> AsyncGenerator[PodReadings, None]:
        async with aclosing(self._present("container", namespace, PODS_SECONDS)) as parts:
            async for part in parts:
                pods: dict[str, dict[str, Reading]] = {}
                for labels, reading in part:
                    key = f"{labels.namespace}/{labels.pod}"
                    pods.setdefault(key, {})[labels.container] = reading
                yield pods

    async def history(self, namespace: str, start: float, end: float) -> AsyncIterator[Series]:
        # A step ends at its time, and the last one at `end`.
        times = range(int(end), int(start), -STEP_SECONDS)[::-1]
        steps, has_series, has_amounts = _MOST_STEPS, False, False
        while span := times[:steps]:
            try:
                found = await self._past("containerCpu", CPU, namespace, span)
                found += await self._past("containerMemory", MEMORY, namespace, span)
            except UsageError as error:
                is_slow = error.cause == "slow" and len(span) > _FEWEST_SLOW_STEPS
                if len(span) == 1 or not (is_slow or isinstance(error, TooMuchError)):
                    raise
                steps = max(1, len(span) // 4)
                continue
            times = times[steps:]
            for series in found:
                has_series = True
                if len(series.values):
                    has_amounts = True
                    yield series
        if has_series and not has_amounts:
            raise UsageError("invalid", f"{self.name} gave only NaN, or no usable amounts")
        if not has_series:
            raise UsageError("empty", f"{self.name} has no history of that namespace")

    async def _present(
        self, subject: str, namespace: str | None, seconds: float
    ) -> AsyncGenerator[list[tuple[Labels, Reading]], None]:
        """The CPU is kept, and each part of the memory is joined to it as it comes."""
        cpu: dict[str, float | None] = {}  # None once it is joined
        label = f"{subject}Cpu"
        async with aclosing(self._instant(label, namespace, seconds)) as parts:
            async for results in parts:
                for result in results:
                    if key := _key(subject, result.metric):
                        if key in cpu:
                            raise self._ambiguous(label, subject)
                        cpu[key] = _SCALES[CPU] * _number(result.value[1])
        sieve = Sieve(self.name, None)
        if cpu:
            label = f"{subject}Memory"
            async with aclosing(self._instant(label, namespace, seconds)) as parts:
                async for results in parts:
                    joined = []
                    for result in results:
                        if (key := _key(subject, result.metric)) not in cpu:
                            continue
                        if (used := cpu[key]) is None:
                            raise self._ambiguous(label, subject)
                        cpu[key], (at, memory) = None, result.value
                        if sieve.keeps(each := Reading(at, WINDOW_SECONDS, used, _number(memory))):
                            joined.append((result.metric, each))
                    yield joined
        labels = "the label node" if subject == "node" else "namespace, pod and container"
        sieve.raise_if_none(f"no recent series with {labels} for queries.{label}")

    def _instant(
        self, label: str, namespace: str | None, seconds: float
    ) -> AsyncGenerator[list[Result], None]:
        query = fill(self._queries[label], WINDOW_SECONDS, namespace)
        return self._client.ask(f"queries.{label}", "query", {"query": query}, seconds)

    async def _past(self, label: str, resource: str, namespace: str, span: range) -> list[Series]:
        """All at once, since only a reply's end says whether it is whole."""
        query = fill(self._queries[label], STEP_SECONDS, namespace)
        asked: dict[str, str | int] = {"start": span[0], "end": span[-1], "step": STEP_SECONDS}
        parts = self._client.ask(
            f"queries.{label}",
            "query_range",
            asked | {"query": query},
            RANGE_SECONDS,
            MAX_REPLY_BYTES,
        )
        found: dict[str, Series] = {}
        async with aclosing(parts):
            async for results in parts:
                for result in results:
                    key = _key("container", result.metric)
                    if key in found:
                        raise self._ambiguous(label, "container")
                    if key and result.metric.namespace == namespace:
                        found[key] = _series(result, resource)
        return list(found.values())

    def _ambiguous(self, label: str, subject: str) -> UsageError:
        by = "node" if subject == "node" else "namespace,pod,container"
        problem = f"gives several series for one {subject}; put it in max by ({by}) (...)"
        return UsageError("invalid", f"queries.{label} {problem}")


def _key(subject: str, labels: Labels) -> str:
    """Empty if a label is missing."""
    if subject == "node":
        return labels.node
    names = (labels.namespace, labels.pod, labels.container)
    return "/".join(names) if all(names) else ""


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _series(result: Result, resource: str) -> Series:
    labels, scale = result.metric, _SCALES[resource]
    times = np.array([at for at, _ in result.values], np.float64)
    values = np.array([scale * _number(text) for _, text in result.values], np.float64)
    kept = (values >= 0) & (values <= MAX_AMOUNT)
    names = (labels.namespace, labels.pod, labels.container)
    return Series(*names, resource, STEP_SECONDS, times[kept], values[kept])
