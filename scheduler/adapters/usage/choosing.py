"""Which source of use is asked."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.usage.metrics_api import MetricsApi
from scheduler.adapters.usage.prometheus import Prometheus
from scheduler.adapters.usage.prometheus_client import PrometheusClient
from scheduler.adapters.usage.prometheus_config import PrometheusSettings, read_prometheus_settings
from scheduler.adapters.usage.source import Source
from scheduler.model.errors import BerthError


@dataclass(frozen=True)
class UsageSettings:
    prometheus: PrometheusSettings | None = None


METRICS_API = UsageSettings()


def read_usage_settings(url: str | None, file: Path | None) -> UsageSettings:
    """From --prometheus and --prometheus-config. Every file that they name is tried at once."""
    if url is None and file is None:
        return METRICS_API
    settings = read_prometheus_settings(url, file)
    PrometheusClient(settings)
    return UsageSettings(settings)


@asynccontextmanager
async def open_source(settings: UsageSettings, client: ApiClient | None) -> AsyncIterator[Source]:
    """It sends nothing until it is asked."""
    if settings.prometheus is not None:
        async with aclosing(PrometheusClient(settings.prometheus)) as http:
            yield Prometheus(http, settings.prometheus.queries)
    elif client is not None:
        yield MetricsApi(client)
    else:
        raise BerthError("the metrics API needs a cluster; without one, give --prometheus")
