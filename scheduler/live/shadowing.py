"""`berth run --shadow` from start to stop. It holds no Lease, and sends only GET requests."""

import asyncio
import logging
from contextlib import nullcontext
from typing import NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.usage.choosing import UsageSettings
from scheduler.analysis.shadow.choices import Act, Disagreement, Verdict
from scheduler.analysis.shadow.engine import Shadow
from scheduler.analysis.shadow.races import WINDOW_SECONDS
from scheduler.config.load import Config
from scheduler.live.driver import Driver
from scheduler.live.lifetime import first_of, supervised
from scheduler.live.service import Monitor

log = logging.getLogger(__name__)

_TOTALS_SECONDS = 60.0


async def serve(
    config: Config, credentials: Credentials, monitor: Monitor | None, usage: UsageSettings
) -> None:
    """Returns after SIGTERM or SIGINT."""
    shadow = Shadow(config.settings, _log_disagreement)
    if names := [each.name for each in config.settings.extenders if each.url_prefix]:
        log.warning(
            "a shadow calls no extender, so a difference over a pod for %s is inconclusive",
            " or ".join(names),
        )
    with supervised(config.settings) as signals:
        async with ApiClient(credentials, qps=config.qps, burst=config.burst) as client:
            driver = Driver(client, shadow, "Shadowing by the rules", lambda: True, usage)
            async with monitor(driver, None) if monitor else nullcontext():
                await first_of(driver.run(), _keep_count(shadow), _stop(driver, shadow, signals))
    shadow.give_up()
    _log_totals(shadow)


async def _stop(driver: Driver, shadow: Shadow, signals: asyncio.Queue[None]) -> None:
    await signals.get()
    log.info("stopping")
    await first_of(
        driver.until(lambda: not shadow.has_open_cases, 2 * WINDOW_SECONDS), signals.get()
    )


async def _keep_count(shadow: Shadow) -> NoReturn:
    logged = 0
    while True:
        await asyncio.sleep(_TOTALS_SECONDS)
        if shadow.verdicts.total() > logged:
            logged = shadow.verdicts.total()
            _log_totals(shadow)


def _log_totals(shadow: Shadow) -> None:
    totals = {each.value: sum(shadow.verdicts[act, each] for act in Act) for each in Verdict}
    text = ", ".join(f"{count:,} {verdict}" for verdict, count in totals.items())
    log.info("decisions so far: %s", text, extra={"fields": {"totals": totals}})


def _log_disagreement(found: Disagreement) -> None:
    choice, objection = found.choice, found.objection
    fields = {
        "decision": choice.act.value,
        "pod": choice.pod.key,
        "schedulerName": choice.pod.scheduler_name,
        "node": choice.node or None,
        "berthNode": objection.node or None,
        "plugins": [plugin.name for plugin in objection.plugins],
        "points": objection.points,
    }
    log.info("%s", found.sentence(), extra={"fields": {"disagreement": fields}})
