"""`--listen`: the probes and /metrics, on a thread that a stuck engine cannot block."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from scheduler.adapters.kube.lease import Lease
from scheduler.live.driver import Driver
from scheduler.server.access import Access
from scheduler.server.exposition import Exposition
from scheduler.server.exposure import Exposure
from scheduler.server.listener import Listener
from scheduler.server.monitoring import Monitoring
from scheduler.server.routes import Routes

log = logging.getLogger(__name__)


def monitored(
    exposure: Exposure, driver: Driver, lease: Lease | None
) -> AbstractAsyncContextManager[None]:
    access = Access(driver.client, exposure)
    return serving(exposure, Monitoring(driver, Exposition(driver, lease, None), access))


@asynccontextmanager
async def serving(exposure: Exposure, monitoring: Monitoring) -> AsyncIterator[None]:
    routes = Routes(monitoring.routes())
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(asyncio.get_running_loop().get_exception_handler())
    thread = threading.Thread(target=loop.run_forever, name="monitor", daemon=True)
    listener = Listener(exposure, routes.handle)

    async def there(coroutine: Coroutine[Any, Any, object]) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))

    thread.start()
    try:
        await there(listener.__aenter__())
        if exposure.tls is None and not exposure.host.is_loopback:
            log.info("serving only the probes: off loopback, /metrics needs --tls-cert-file")
        try:
            yield
        finally:
            await there(listener.__aexit__())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
