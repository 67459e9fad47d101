"""The metrics of `berth federate`."""

from collections.abc import Iterator
from typing import Protocol

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.lease import Lease
from scheduler.framework.metrics import Histograms
from scheduler.live.federation.fleet import Fleet
from scheduler.server import families
from scheduler.server.families import Values, counter, gauge, histogram


class JobCounts(Protocol):
    @property
    def waiting(self) -> int: ...

    @property
    def sent(self) -> Values: ...

    @property
    def withdrawn(self) -> Values: ...

    @property
    def choice_seconds(self) -> Histograms: ...


class FederationExposition(Collector):
    """Read it on the main loop."""

    def __init__(self, hub: ApiClient, lease: Lease, fleet: Fleet, jobs: JobCounts) -> None:
        self._hub, self._lease, self._fleet, self._jobs = hub, lease, fleet, jobs
        self._build = families.of_the_build()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    async def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        fleet, jobs = self._fleet, self._jobs
        ready = {name: fleet.hindrance(name) is None for name in fleet.links}
        yield gauge("berth_federation_member_ready", "1 while it is Ready.", ready, "member")
        yield gauge("berth_federation_jobs_waiting", "Jobs that no member has.", jobs.waiting)
        yield counter("berth_federation_jobs_sent_total", "Copies let run.", jobs.sent, "member")
        yield counter(
            "berth_federation_jobs_withdrawn_total",
            "Copies taken back.",
            jobs.withdrawn,
            "member",
            "reason",
        )
        yield histogram(
            "berth_federation_choice_duration_seconds",
            "Time to choose a member, or to find none.",
            jobs.choice_seconds,
        )
        yield families.of_the_lease(self._lease)
        yield from families.of_the_client(self._hub)
        yield self._build
