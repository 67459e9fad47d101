"""Berth's counters, under the names and labels that Prometheus gets."""

import asyncio
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from scheduler.adapters.kube.lease import Lease
from scheduler.analysis.shadow.engine import Shadow
from scheduler.engine.engine import Engine
from scheduler.framework.guard.calls import Guarded
from scheduler.framework.metrics import Histograms
from scheduler.live.driver import Driver
from scheduler.live.queue_reports import QueueReports
from scheduler.server.queue_metrics import render_queues

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Values = Mapping[Any, float]  # by one label's value, or by a tuple of them


class Exposition(Collector):
    """Read it on the engine's thread."""

    def __init__(self, driver: Driver, lease: Lease | None, requests: Histograms | None) -> None:
        """`requests` are the extender's, by verb and code."""
        self._driver, self._lease, self._requests = driver, lease, requests
        self._queues = QueueReports(driver)
        self._version = version("berth-scheduler")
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
            yield _counter(name, "Other schedulers' decisions.", verdicts, "decision", "verdict")
        elif isinstance(self._driver.engine, Engine):
            yield from _of_the_scheduler(self._driver.engine)
        if self._lease is not None:
            leads = {self._lease.name: self._lease.held}
            yield _gauge("leader_election_master_status", "1 on the leader.", leads, "name")
        if self._requests is not None:
            name = "berth_extender_request_duration_seconds"
            yield _histogram(name, "Time to answer.", self._requests, "verb", "code")
        yield from _of_the_client(self._driver)
        yield from _berths_own(self._driver)
        yield from _of_usage(self._driver)
        yield _gauge("berth_build_info", "Always 1.", {self._version: 1}, "version")


def _of_the_scheduler(engine: Engine) -> Iterator[Metric]:
    metrics, by_result = engine.metrics, ("profile", "result")
    attempts = {labels: sum(each.counts) for labels, each in metrics.attempt_seconds.items()}
    sizes = {
        "nodes": engine.cluster.nodes.count,
        "pods": len(engine.cluster.pods.by_key),
        "assumed_pods": engine.binds_under_way,
    }
    yield _counter(
        "scheduler_schedule_attempts_total", "Attempts, by outcome.", attempts, *by_result
    )
    yield _histogram(
        "scheduler_scheduling_attempt_duration_seconds",
        "Time to decide and bind.",
        metrics.attempt_seconds,
        *by_result,
    )
    yield _histogram(
        "scheduler_scheduling_algorithm_duration_seconds",
        "Time to decide.",
        metrics.algorithm_seconds,
    )
    yield _histogram(
        "scheduler_framework_extension_point_duration_seconds",
        "Time in each step.",
        metrics.point_seconds,
        "extension_point",
        "profile",
        "status",
    )
    yield _histogram(
        "scheduler_pod_scheduling_attempts",
        "Attempts that a bound pod took.",
        metrics.attempts_per_pod,
    )
    yield _histogram(
        "scheduler_pod_scheduling_sli_duration_seconds",
        "Time from queued to bound.",
        metrics.pod_seconds,
        "attempts",
    )
    yield _counter(
        "scheduler_preemption_attempts_total",
        "Times that no node fitted and preemption was asked.",
        metrics.preemption_attempts,
    )
    yield _histogram("scheduler_preemption_victims", "Victims of each preemption.", metrics.victims)
    yield _gauge("scheduler_pending_pods", "Pods that wait.", engine.queue_lengths(), "queue")
    yield _counter(
        "scheduler_queue_incoming_pods_total",
        "Pods put in a queue.",
        metrics.enqueued,
        "event",
        "queue",
    )
    yield _gauge(
        "scheduler_unschedulable_pods",
        "Waiting pods, by each plugin that refused them.",
        engine.refusals(),
        "plugin",
        "profile",
    )
    yield _gauge("scheduler_cache_size", "Objects in the view.", sizes, "type")
    yield _counter(
        "berth_locality_placements_total",
        "Bound pods that had a locality hint.",
        metrics.levels_reached,
        "level",
    )
    gangs = engine.gang_figures
    yield _gauge("berth_gangs_waiting", "Gangs that lack placed members.", gangs.waiting)
    yield _counter("berth_gangs_released_total", "Partly bound gangs given up.", gangs.released)
    yield _gauge("berth_reservations", "Jobs for which room is reserved.", gangs.reservations)


def _of_the_client(driver: Driver) -> Iterator[Metric]:
    client = driver.client
    replies = {
        (code, client.host, method): count for (code, method), count in client.replies.items()
    }
    yield _counter(
        "rest_client_requests_total",
        "Requests to the API server, but for watches.",
        replies,
        "code",
        "host",
        "method",
    )
    yield _histogram(
        "rest_client_request_duration_seconds",
        "Time that they took.",
        client.seconds,
        "host",
        "verb",
    )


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
    yield _gauge("berth_watch_up", "1 while the watch is current.", watches, "resource")
    yield _gauge(
        "berth_binds_in_doubt",
        "Binds whose outcome is unknown, and whose room is kept.",
        engine.binds_in_doubt,
    )
    yield _counter(
        "berth_kubelet_rejections_total",
        "Berth's pods that a kubelet would not admit.",
        engine.metrics.kubelet_rejections,
        "reason",
    )
    yield _gauge("berth_events_waiting", "Events not yet written.", driver.announcer.waiting)
    yield _counter("berth_events_dropped_total", "Events given up.", driver.announcer.dropped)
    yield _counter(
        "berth_plugin_seconds_total", "Time in each user's plugin.", plugin_seconds, "plugin"
    )
    yield _gauge(
        "berth_api_server_newer",
        "1 if the API server is newer than Berth knows.",
        driver.server_version.is_newer,
    )


def _of_usage(driver: Driver) -> Iterator[Metric]:
    health = driver.usage_health  # copied, since another thread may write to it
    yield _gauge(
        "berth_usage_up", "1 if the last read of use worked.", dict(health.is_up), "reader"
    )
    yield _counter(
        "berth_usage_failures_total",
        "Failed reads of use.",
        dict(health.failures),
        "reader",
        "cause",
    )
    if driver.poller is not None:
        yield _gauge(
            "berth_usage_unmeasured_nodes",
            "Nodes that lack a reading while others have one.",
            driver.poller.unmeasured_nodes,
        )


def _counter(name: str, text: str, values: Values | float, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(name, text, labels=labels), values)


def _gauge(name: str, text: str, values: Values | float, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(name, text, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values | float) -> Metric:
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        family.add_metric([key] if isinstance(key, str) else key, float(value))
    return family


def _histogram(name: str, text: str, histograms: Histograms, *labels: str) -> Metric:
    family = HistogramMetricFamily(name, text, labels=labels)
    if not labels:
        histograms[()]  # it is there from the start
    for key, each in histograms.items():
        # As Go writes them, so that `le="1"` in a query matches.
        bounds = [*(repr(float(bound)).removesuffix(".0") for bound in each.bounds), "+Inf"]
        family.add_metric(key, list(zip(bounds, accumulate(each.counts), strict=True)), each.total)
    return family
