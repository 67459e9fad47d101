"""Proof that the view is current. Versions cannot be compared, but a watch keeps their order."""

import asyncio

from scheduler.adapters.kube import pod_writes
from scheduler.live.driver import Driver
from scheduler.model.kinds import POD
from scheduler.model.pod import Pod

_SILENCE_SECONDS = 1.0


async def catch_up(driver: Driver, pod: Pod, seconds: float) -> bool:
    """Touches the pod. True once the watch has shown that, and so every earlier change to pods.

    Raises an ApiError if the write fails.
    """
    with driver.feed.noting_versions(pod.key) as versions:
        try:
            async with asyncio.timeout(seconds):
                version = await pod_writes.touch(driver.client, pod)
                if not await driver.until(lambda: version in versions, _SILENCE_SECONDS):
                    driver.followers[POD].reconnect()
                return await driver.until(
                    lambda: version in versions and not driver.obstacle, seconds
                )
        except TimeoutError:
            return False
