"""`berth extender` from start to stop."""

import logging

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.usage.choosing import UsageSettings
from scheduler.config.load import Config
from scheduler.engine.extender.extender import Extender
from scheduler.framework.profile import Settings
from scheduler.live.driver import Driver, window_for
from scheduler.live.lifetime import drain_on_signal, first_of, supervised
from scheduler.server.access import Access
from scheduler.server.exposition import Exposition
from scheduler.server.exposure import Exposure
from scheduler.server.extender_routes import ExtenderRoutes
from scheduler.server.listener import Listener
from scheduler.server.monitoring import Monitoring
from scheduler.server.routes import Routes
from scheduler.server.verbs import Verbs

log = logging.getLogger(__name__)


async def serve(
    config: Config,
    settings: Settings,
    credentials: Credentials,
    exposure: Exposure,
    usage: UsageSettings,
) -> None:
    """It takes no Lease: kube-scheduler's decides which copy is asked."""
    extender = Extender(settings, window=window_for(config.qps))
    with supervised(settings) as signals:
        async with ApiClient(credentials, qps=config.qps, burst=config.burst) as client:
            driver = Driver(client, extender, "Answering", lambda: True, usage)
            verbs = ExtenderRoutes(Verbs(extender, driver), needs_certificate=bool(exposure.tls))
            exposition = Exposition(driver, None, verbs.seconds)
            monitoring = Monitoring(driver, exposition, Access(client, exposure))
            routes = Routes(dict.fromkeys(verbs.verbs, verbs.answer) | monitoring.routes())
            async with Listener(exposure, routes.handle):
                await first_of(_run(client, driver), drain_on_signal(driver, signals))


async def _run(client: ApiClient, driver: Driver) -> None:
    try:
        await permissions.require(client, [permissions.BIND, permissions.REPORT])
    except permissions.MissingPermissionError as error:  # filters and scores need none
        log.warning("/bind will not work in full: %s", error)
    await driver.run()
