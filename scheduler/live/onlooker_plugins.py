"""Feeds the users' plugins that fetch, in whichever configurations judge the pending pods."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from scheduler.analysis.world import World
from scheduler.engine.events import Event, Fetched
from scheduler.framework.decider import Decider
from scheduler.live.fetching import Fetcher

_LOOK_SECONDS = 1.0


async def keep_fetching(world: World, changed: Callable[[], None]) -> NoReturn:
    """A published configuration may come or change at any time, and its plugins with it."""
    deciders: dict[str, Decider] = {}
    tasks: dict[int, asyncio.Task[NoReturn]] = {}

    def handle(event: Event | None) -> None:
        if isinstance(event, Fetched):
            event.plugin.receive(event.data)
            for decider in deciders.values():
                decider.forget_results_of(event.plugin)
            changed()

    try:
        while True:
            for name, pod in {pod.scheduler_name: pod for pod in world.pending.values()}.items():
                if any(plugin.fetches for plugin in world.serving(pod).profile.plugins()):
                    deciders[name] = world.decider_for(pod)
                else:
                    deciders.pop(name, None)
            wanted = {id(p): p for d in deciders.values() for p in d.profile.plugins() if p.fetches}
            for each in tasks.keys() - wanted.keys():
                tasks.pop(each).cancel()
            for each in wanted.keys() - tasks.keys():
                tasks[each] = asyncio.create_task(Fetcher(wanted[each], handle).run())
            await asyncio.sleep(_LOOK_SECONDS)
    finally:
        for task in tasks.values():
            task.cancel()
