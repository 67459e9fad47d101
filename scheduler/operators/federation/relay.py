"""On kopf's thread: hands the hub's federated Jobs to the main loop."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from scheduler.model.federation.wishes import MANAGER
from scheduler.model.kind import Kind
from scheduler.model.snapshot import KINDS, dig
from scheduler.operators.hosting import Body


class JobRelay:
    kinds = (KINDS["Job"],)

    def __init__(self, loop: asyncio.AbstractEventLoop, observe: Callable[..., None]) -> None:
        self._loop, self._observe = loop, observe

    def observe(self, kind: Kind[Any], body: Body, *, is_gone: bool) -> None:
        if dig(body, "spec", "managedBy") == MANAGER:  # which never changes
            self._loop.call_soon_threadsafe(partial(self._observe, body, is_gone=is_gone))

    async def run(self) -> NoReturn:
        while True:
            await asyncio.Future()
