"""Makes Prometheus's metric families, and those that every command has."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.lease import Lease
from scheduler.framework.metrics import Histograms

Values = Mapping[Any, float]  # by one label's value, or by a tuple of them


def of_the_build() -> Metric:
    return gauge("berth_build_info", "Always 1.", {version("berth-scheduler"): 1}, "version")


def of_the_lease(lease: Lease) -> Metric:
    leads = {lease.name: lease.held}
    return gauge("leader_election_master_status", "1 on the leader.", leads, "name")


def of_the_client(client: ApiClient) -> Iterator[Metric]:
    replies = {
        (code, client.host, method): count for (code, method), count in client.replies.items()
    }
    yield counter(
        "rest_client_requests_total",
        "Requests to the API server, but for watches.",
        replies,
        "code",
        "host",
        "method",
    )
    yield histogram(
        "rest_client_request_duration_seconds",
        "Time that they took.",
        client.seconds,
        "host",
        "verb",
    )


def counter(name: str, text: str, values: Values | float, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(name, text, labels=labels), values)


def gauge(name: str, text: str, values: Values | float, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(name, text, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values | float) -> Metric:
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        family.add_metric([key] if isinstance(key, str) else key, float(value))
    return family


def histogram(name: str, text: str, histograms: Histograms, *labels: str) -> Metric:
    family = HistogramMetricFamily(name, text, labels=labels)
    if not labels:
        histograms[()]  # it is there from the start
    for key, each in histograms.items():
        # As Go writes them, so that `le="1"` in a query matches.
        bounds = [*(repr(float(bound)).removesuffix(".0") for bound in each.bounds), "+Inf"]
        family.add_metric(key, list(zip(bounds, accumulate(each.counts), strict=True)), each.total)
    return family
