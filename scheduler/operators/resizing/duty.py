"""On the engine's loop: runs the operator while there is a ResizePolicy that Berth may read."""

import asyncio
from functools import partial
from typing import NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.envelopes import read_page
from scheduler.adapters.kube.errors import Refused
from scheduler.adapters.kube.side_watch import POLL_SECONDS
from scheduler.live.driver import Driver
from scheduler.live.lifetime import first_of
from scheduler.model.errors import BerthError
from scheduler.model.resize_policy import RESIZE_POLICY
from scheduler.operators.hosting import host, let_backlog_pass
from scheduler.operators.resizing.resizer import Resizer

_ABSENT = (403, 404)


async def follow_resize_policies(credentials: Credentials, driver: Driver) -> NoReturn:
    client = driver.client
    make = partial(Resizer, driver.usage, driver.usage_health, lambda: driver.server_version.seen)
    while True:
        await _until(client, has_policies=True)
        await let_backlog_pass(driver)
        hosting = host("follow resize policies", make, credentials, client.leads)
        await first_of(_until(client, has_policies=False), hosting)


async def _until(client: ApiClient, *, has_policies: bool) -> None:
    while await _has_policies(client) != has_policies:
        await asyncio.sleep(POLL_SECONDS)


async def _has_policies(client: ApiClient) -> bool | None:
    """None during an outage, which the watches report, and which must not cost the history."""
    try:
        reply = await client.request("GET", f"{RESIZE_POLICY.path}?limit=1")
        return bool(read_page(reply).items)
    except BerthError as error:
        return False if isinstance(error, Refused) and error.code in _ABSENT else None
