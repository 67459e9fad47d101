"""`berth ui` from start to stop."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.usage.choosing import UsageSettings, open_source
from scheduler.analysis.world import World
from scheduler.config.schema import BERTH
from scheduler.live.lifetime import first_of, supervised
from scheduler.live.onlooker import Onlooker
from scheduler.live.onlooker_plugins import keep_fetching
from scheduler.live.onlooker_usage import keep_measuring
from scheduler.server.exposure import Exposure
from scheduler.server.listener import Listener
from scheduler.server.page.site import Site
from scheduler.server.page.subject import Subject

MAX_CONNECTIONS = 64
_CONTACT_POLL_SECONDS = 0.02


async def serve(
    world: World,
    source: Credentials | str,
    usage: UsageSettings,
    namespace: str | None,
    exposure: Exposure,
    announce: Callable[[str], None],
) -> None:
    """`source` is a cluster to follow, or the name of the files that `world` holds."""
    async with AsyncExitStack() as stack:
        signals = stack.enter_context(supervised(world.schedulers.serving(BERTH).settings))
        subject = Subject(world, source if isinstance(source, str) else source.server)
        if isinstance(source, Credentials):
            client = await stack.enter_async_context(ApiClient(source))
            fallback = namespace or source.namespace
            subject.onlooker = Onlooker(client, world, fallback, subject.changed)
            meter = await stack.enter_async_context(open_source(usage, client))
        site = Site(subject, namespace)
        listener = await stack.enter_async_context(Listener(exposure, site.handle, MAX_CONNECTIONS))

        async def show() -> None:
            # A cluster that cannot be read gives an error, and no address that leads nowhere.
            while subject.onlooker and not subject.onlooker.has_answered:
                await asyncio.sleep(_CONTACT_POLL_SECONDS)
            announce(f"{listener.url}/")
            measuring = [keep_measuring(meter, world, subject.changed)] if subject.onlooker else []
            await first_of(keep_fetching(world, subject.changed), *measuring)

        following = [subject.onlooker.run()] if subject.onlooker else []
        await first_of(signals.get(), show(), *following)
