"""The routes and the metrics, from real servers' parts that are built and never started."""

import asyncio
from pathlib import Path

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.adapters.usage.choosing import METRICS_API
from scheduler.analysis.federation.choosing import Strategy
from scheduler.analysis.shadow.engine import Shadow
from scheduler.config.extending import extender_settings
from scheduler.config.load import load_config
from scheduler.engine.engine import Engine
from scheduler.engine.extender.extender import Extender
from scheduler.live.driver import Driver
from scheduler.operators.federation.service import Federation, Options
from scheduler.server.access import Access
from scheduler.server.exposition import Exposition
from scheduler.server.exposure import resolve_loopback
from scheduler.server.extender_routes import ExtenderRoutes
from scheduler.server.federation_metrics import FederationExposition
from scheduler.server.monitoring import Monitoring
from scheduler.server.queue_metrics import QueueCollector
from scheduler.server.verbs import Verbs

_KUBECONFIG = Path(__file__).with_name("kubeconfig.yaml")


def routes():
    return asyncio.run(_routes())


def metrics():
    return asyncio.run(_metrics())


async def _routes():
    async with ApiClient(load_credentials(_KUBECONFIG, None)) as client:
        driver, verbs = _extender(client)
        access = Access(client, resolve_loopback("127.0.0.1:0"))
        monitoring = Monitoring(driver, Exposition(driver, None, None), access)
        return [
            *(f"GET {path}" for path in monitoring.routes()),
            *(f"POST {path}" for path in verbs.verbs),
        ]


async def _metrics():
    credentials = load_credentials(_KUBECONFIG, None)
    settings = load_config(None, preset="load").settings  # it has the metrics of use too
    async with ApiClient(credentials) as client:
        hub = Federation(client, credentials, Options("default", Strategy.SPREAD, 300, False))
        extender, verbs = _extender(client)
        shadow = Shadow(settings, print)
        collectors = [
            ("run", Exposition(_driver(client, Engine(settings)), hub.lease, None)),
            ("run", QueueCollector([])),
            ("run --shadow", Exposition(_driver(client, shadow), None, None)),
            ("extender", Exposition(extender, None, verbs.seconds)),
            ("federate", FederationExposition(client, hub.lease, hub.feed, hub.keeper)),
        ]
        return [
            f"{_series(family)}: {family.type} of berth {command}"
            for command, collector in collectors
            for family in collector.collect()
        ]


def _series(family):
    labels = ",".join(sorted(family._labelnames))  # a family without samples shows them nowhere
    return family.name + "_total" * (family.type == "counter") + (labels and f"{{{labels}}}")


def _driver(client, engine):
    return Driver(client, engine, "", lambda: True, METRICS_API)


def _extender(client):
    engine = Extender(extender_settings(load_config(None, preset="load")))
    driver = _driver(client, engine)
    return driver, ExtenderRoutes(Verbs(engine, driver), needs_certificate=False)
