"""Berth's counters, under the names and labels that Prometheus gets."""

import asyncio
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from scheduler.adapters.kube.lease import Lease
from scheduler.analysis.shadow.engine import Shadow
from scheduler.engine.engine import Engine
from scheduler.framework.guard.calls import Guarded
from scheduler.framework.metrics import Histograms
from scheduler.live.driver import Driver
from scheduler.live.queue_reports import QueueReports
from scheduler.server.families import (
    counter,
    gauge,
    histogram,
    of_the_build,
    of_the_client,
    of_the_lease,
)
from scheduler.server.queue_metrics import render_queues

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Exposition(Collector):
    """Read it on the engine's thread."""

    def __init__(self, driver: Driver, lease: Lease | None, requests: Histograms | None) -> None:
        """`requests` are the extender's, by verb and code."""
        self._driver, self._lease, self._requests = driver, lease, requests
        self._queues = QueueReports(driver)
        self._build = of_the_build()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    async def render(self) -> bytes:
        """There may be so many queues that their text is made on another thread."""
        text = generate_latest(self._registry)
        leads = self._lease is None or self._lease.held
        if (
            leads
            and not isinstance(self._driver.engine, Shadow)
            and (reports := self._queues.current())
        ):
            text += await asyncio.to_thread(render_queues, reports)
        return text

    def collect(self) -> Iterator[Metric]:
        if isinstance(self._driver.engine, Shadow):
            name, verdicts = "berth_shadow_decisions_total", self._driver.engine.verdicts
            yield counter(name, "Other schedulers' decisions.", verdicts, "decision", "verdict")
        elif isinstance(self._driver.engine, Engine):
            yield from _of_the_scheduler(self._driver.engine)
        if self._lease is not None:
            yield of_the_lease(self._lease)
        if self._requests is not None:
            name = "berth_extender_request_duration_seconds"
            yield histogram(name, "Time to answer.", self._requests, "verb", "code")
        yield from of_the_client(self._driver.client)
        yield from _berths_own(self._driver)
        yield from _of_usage(self._driver)
        yield self._build


def _of_the_scheduler(engine: Engine) -> Iterator[Metric]:
    metrics, by_result = engine.metrics, ("profile", "result")
    attempts = {labels: sum(each.counts) for labels, each in metrics.attempt_seconds.items()}
    sizes = {
        "nodes": engine.cluster.nodes.count,
        "pods": len(engine.cluster.pods.by_key),
        "assumed_pods": engine.binds_under_way,
    }
    yield counter(
        "scheduler_schedule_attempts_total", "Attempts, by outcome.", attempts, *by_result
    )
    yield histogram(
        "scheduler_scheduling_attempt_duration_seconds",
        "Time to decide and bind.",
        metrics.attempt_seconds,
        *by_result,
    )
    yield histogram(
        "scheduler_scheduling_algorithm_duration_seconds",
        "Time to decide.",
        metrics.algorithm_seconds,
    )
    yield histogram(
        "scheduler_framework_extension_point_duration_seconds",
        "Time in each step.",
        metrics.point_seconds,
        "extension_point",
        "profile",
        "status",
    )
    yield histogram(
        "scheduler_pod_scheduling_attempts",
        "Attempts that a bound pod took.",
        metrics.attempts_per_pod,
    )
    yield histogram(
        "scheduler_pod_scheduling_sli_duration_seconds",
        "Time from queued to bound.",
        metrics.pod_seconds,
        "attempts",
    )
    yield counter(
        "scheduler_preemption_attempts_total",
        "Times that no node fitted and preemption was asked.",
        metrics.preemption_attempts,
    )
    yield histogram("scheduler_preemption_victims", "Victims of each preemption.", metrics.victims)
    yield gauge("scheduler_pending_pods", "Pods that wait.", engine.queue_lengths(), "queue")
    yield counter(
        "scheduler_queue_incoming_pods_total",
        "Pods put in a queue.",
        metrics.enqueued,
        "event",
        "queue",
    )
    yield gauge(
        "scheduler_unschedulable_pods",
        "Waiting pods, by each plugin that refused them.",
        engine.refusals(),
        "plugin",
        "profile",
    )
    yield gauge("scheduler_cache_size", "Objects in the view.", sizes, "type")
    yield counter(
        "berth_locality_placements_total",
        "Bound pods that had a locality hint.",
        metrics.levels_reached,
        "level",
    )
    gangs = engine.gang_figures
    yield gauge("berth_gangs_waiting", "Gangs that lack placed members.", gangs.waiting)
    yield counter("berth_gangs_released_total", "Partly bound gangs given up.", gangs.released)
    yield gauge("berth_reservations", "Jobs for which room is reserved.", gangs.reservations)


def _berths_own(driver: Driver) -> Iterator[Metric]:
    engine = driver.engine
    watches = {
        kind.plural if kind.essential else kind.full_name: driver.feed.is_up(kind)
        for kind in engine.kinds
    }
    plugin_seconds: dict[str, float] = {}
    for plugin in engine.settings.plugins():
        if isinstance(plugin, Guarded):
            plugin_seconds[plugin.name] = plugin_seconds.get(plugin.name, 0) + plugin.calls.seconds
    yield gauge("berth_watch_up", "1 while the watch is current.", watches, "resource")
    yield gauge(
        "berth_binds_in_doubt",
        "Binds whose outcome is unknown, and whose room is kept.",
        engine.binds_in_doubt,
    )
    yield counter(
        "berth_kubelet_rejections_total",
        "Berth's pods that a kubelet would not admit.",
        engine.metrics.kubelet_rejections,
        "reason",
    )
    yield gauge("berth_events_waiting", "Events not yet written.", driver.announcer.waiting)
    yield counter("berth_events_dropped_total", "Events given up.", driver.announcer.dropped)
    yield counter(
        "berth_plugin_seconds_total", "Time in each user's plugin.", plugin_seconds, "plugin"
    )
    yield gauge(
        "berth_api_server_newer",
        "1 if the API server is newer than Berth knows.",
        driver.server_version.is_newer,
    )


def _of_usage(driver: Driver) -> Iterator[Metric]:
    health = driver.usage_health  # copied, since another thread may write to it
    yield gauge("berth_usage_up", "1 if the last read of use worked.", dict(health.is_up), "reader")
    yield counter(
        "berth_usage_failures_total",
        "Failed reads of use.",
        dict(health.failures),
        "reader",
        "reason",
    )
    if driver.poller is not None:
        yield gauge(
            "berth_usage_unmeasured_nodes",
            "Nodes that lack a reading while others have one.",
            driver.poller.unmeasured_nodes,
        )
