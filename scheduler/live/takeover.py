"""Before a new leader decides, it makes sure that no bind of the last one can still land."""

import asyncio
import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote

from scheduler.adapters.kube import pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import read_page
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.engine.core import WINDOW
from scheduler.model.kinds import POD
from scheduler.model.pod import Pod

log = logging.getLogger(__name__)

_RETRY_SECONDS = (0.5, 1, 2)


async def fence_pending_pods(client: ApiClient, scheduler_names: Collection[str]) -> None:
    pods = [pod for pod in await _unbound_pods(client) if pod.scheduler_name in scheduler_names]
    pods = [pod for pod in pods if not pod.gates and not pod.terminating]
    if pods:
        log.info("fencing %d pending pods, since the last leader did not stop cleanly", len(pods))
    failures: list[ApiError] = []
    left = iter(pods)
    await asyncio.gather(*(_fence_each(client, left, failures) for _ in range(WINDOW)))
    if failures:
        # Waiting for them would let one pod that refuses every patch stop all scheduling.
        log.warning("%d pods could not be fenced: %s", len(failures), failures[0])


async def _unbound_pods(client: ApiClient) -> list[Pod]:
    pods: list[Pod] = []
    token = ""
    while True:
        query = f"fieldSelector=spec.nodeName%3D&limit=500&continue={quote(token, '')}"
        page = read_page(await client.request("GET", f"{POD.path}?{query}"))
        for item in page.items or ():
            with suppress(ValueError):  # nobody can have bound a pod that cannot be read
                pods.append(POD.parse(item))
        if not (token := page.metadata.next_page):
            return pods


async def _fence_each(client: ApiClient, pods: Iterator[Pod], failures: list[ApiError]) -> None:
    for pod in pods:
        for pause in (*_RETRY_SECONDS, None):
            try:
                await pod_writes.fence(client, pod)
                break
            except ApiError as error:
                code = error.code if isinstance(error, Refused) else None
                if code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    break  # it has moved on by itself, which is as good
                if code is not None or pause is None:
                    failures.append(error)
                    break
            await asyncio.sleep(pause)
