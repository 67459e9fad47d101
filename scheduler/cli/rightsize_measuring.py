"""What `berth rightsize` reads beside the snapshot: measured use, and autoscalers."""

import asyncio
import math
import time
from collections.abc import Collection, Mapping
from urllib.parse import quote

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.errors import Refused
from scheduler.adapters.kube.paging import Pager
from scheduler.adapters.objects.listings import is_forbidden
from scheduler.adapters.usage.source import Source, UsageError
from scheduler.analysis.placing import Progress
from scheduler.analysis.rightsizing.attribution import Attribution
from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.analysis.rightsizing.inventory import Inventory, lasting
from scheduler.model.autoscaler import HORIZONTAL, VERTICAL, Autoscaler, parse_autoscaler
from scheduler.model.errors import BerthError
from scheduler.model.usage import Reading
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage.estimator import MAX_CONTAINERS, MAX_CONTAINERS_EACH, Estimator

_SECONDS_BETWEEN_SAMPLES = 15  # metrics-server's usual resolution
_FEWEST_INTERVALS = 10


class Measuring:
    """Each series goes into the estimator as it comes, and is not kept."""

    def __init__(
        self, source: Source, inventory: Inventory, chosen: Collection[WorkloadKey]
    ) -> None:
        self.estimator = Estimator()
        self.has_strays = False  # history of pods that belong to no known workload
        self._source, self._attribution = (
            source,
            Attribution(inventory.workloads, inventory.subjects),
        )
        self._wanted = {key: lasting(inventory.subjects[key].spec).keys() for key in chosen}
        self._namespaces = sorted({key.namespace for key in chosen})
        # Past these the estimator forgets, and a forgotten peak is a limit that is too low.
        counts = [*map(len, self._wanted.values())]
        if sum(counts) > MAX_CONTAINERS or max(counts) > MAX_CONTAINERS_EACH:
            most = f"{MAX_CONTAINERS:,} containers, and {MAX_CONTAINERS_EACH} in one workload"
            raise BerthError(f"one run can size {most}; name a namespace or a workload")

    async def read_history(self, start: float, end: float, progress: Progress) -> None:
        has_any, emptiness = False, None
        for done, namespace in enumerate(self._namespaces):
            progress(done, len(self._namespaces))
            has_some = False
            try:
                async for series in self._source.history(namespace, start, end):
                    has_any = has_some = True
                    workload = self._attribution.of(series.namespace, series.pod)
                    self.has_strays |= workload is None
                    if workload and series.container in self._wanted.get(workload, ()):
                        self.estimator.learn(workload, series)
            except UsageError as error:
                if error.cause != "empty" or has_some:
                    raise
                emptiness = error  # one namespace of many may have run nothing
        if not has_any:
            advice = "check that it scrapes the kubelets' cAdvisor, or set its queries"
            raise emptiness or BerthError(
                f"{self._source.name} has no history of these pods; {advice}"
            )

    async def sample(self, seconds: float, progress: Progress) -> None:
        intervals = max(_FEWEST_INTERVALS, math.ceil(seconds / _SECONDS_BETWEEN_SAMPLES))
        namespace = self._namespaces[0] if len(self._namespaces) == 1 else None
        started, interval = time.monotonic(), seconds / intervals
        before: Mapping[str, Mapping[str, Reading]] = {}
        for done in range(intervals + 1):
            await asyncio.sleep(started + done * interval - time.monotonic())
            pods = await self._source.pods(namespace)
            for key, readings in pods.items():
                workload = self._attribution.of(*key.split("/", 1))
                if workload and (wanted := self._wanted.get(workload)):
                    known = before.get(key, {})
                    new = {n: r for n, r in readings.items() if n in wanted and r != known.get(n)}
                    self.estimator.observe(workload, new, interval)
            before = pods
            progress(done, intervals)


async def read_autoscalers(
    client: ApiClient, namespace: str | None
) -> tuple[Autoscalers, list[str]]:
    """With the kinds that the user may not list."""
    found: list[list[Autoscaler]] = []
    forbidden = []
    for kind in (HORIZONTAL, VERTICAL):
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        found.append([])
        try:
            if await is_served(client, kind):
                async for page in Pager(client, f"{kind.root}{scope}/{kind.plural}").pages():
                    found[-1] += map(parse_autoscaler, page.items or ())
        except Refused as error:
            if not is_forbidden(error):
                raise
            forbidden.append(kind.plural)
    return Autoscalers(*found), forbidden
