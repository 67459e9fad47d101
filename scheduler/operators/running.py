"""One run of kopf. It only watches: no peering, finalizer, annotation, event or scanning."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Any, NoReturn, cast

import aiohttp
import kopf

from scheduler.adapters.kube.client import ApiClient
from scheduler.live.lifetime import first_of
from scheduler.model.errors import BerthError
from scheduler.model.kind import Kind
from scheduler.operators.hosting import Operator
from scheduler.operators.session import Session

_CHECK_SECONDS = 1.0
_IDLE_CHECKS = 5


async def operate(operator: Operator, client: ApiClient, stopped: Awaitable[None]) -> None:
    """Returns once stopped, or raises the first failure. The loop must have no other use."""
    logging.getLogger("kopf").setLevel(logging.ERROR)
    session, registry = Session(client), kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(
            server=Session.SERVER, aiohttp_session=cast(aiohttp.ClientSession, session)
        )

    for kind in operator.kinds:
        _watch(kind, operator, registry, session.failure)
    running = kopf.operator(
        registry=registry,
        settings=_settings(),
        identity=cast(Any, "berth"),  # or kopf asks DNS for one
        standalone=True,
        clusterwide=True,
    )
    work = stopped, session.failure, operator.run(), _require_watches(operator, session)
    if await first_of(running, *map(_wait_for, work)):
        raise BerthError("kopf has ended")


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None  # it would kill the process
    settings.persistence.finalizer = "berth.dev/unused"  # it removes the one that is named here
    return settings


def _watch(
    kind: Kind[Any],
    operator: Operator,
    registry: kopf.OperatorRegistry,
    failure: asyncio.Future[NoReturn],
) -> None:
    version = kind.api_version.rpartition("/")[2]

    @kopf.on.event(kind.group, version, kind.plural, id=kind.full_name, registry=registry)
    async def observe(event: kopf.RawEvent, **_: Any) -> None:
        try:
            operator.observe(kind, event["object"], is_gone=event["type"] == "DELETED")
        except Exception as error:  # kopf would log it and lose the event
            if not failure.done():
                failure.set_exception(error)


async def _require_watches(operator: Operator, session: Session) -> NoReturn:
    """kopf runs on in silence if a kind was not served when it started, or if a watch has died."""
    idle = dict.fromkeys(operator.kinds, 0)
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        for kind in idle:
            idle[kind] = 0 if session.is_busy_with(kind) else idle[kind] + 1
            if idle[kind] >= _IDLE_CHECKS:
                raise BerthError(f"the API server gives no watch of {kind.full_name}")


async def _wait_for(awaitable: Awaitable[object]) -> None:
    await awaitable
