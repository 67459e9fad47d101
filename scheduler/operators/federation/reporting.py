"""Writes each member's status when it differs: soon for its condition, seldom for its figures."""

import asyncio
import math
import time
from http import HTTPStatus
from typing import NoReturn

from scheduler.adapters.kube import object_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.outage import Outage
from scheduler.adapters.kube.throttle import TokenBucket
from scheduler.framework.reservation import MergePatch
from scheduler.live.federation.faults import CONNECTING
from scheduler.live.federation.fleet import Fleet
from scheduler.model.federation.member import MEMBER_CLUSTER
from scheduler.operators.federation.status import patch_for, readiness

WRITES_A_SECOND = 10
FIGURES_SECONDS = 5.0
_POLL_SECONDS = 0.25
_GRACE_SECONDS = 10.0  # for a new leader's or credential's lists, before Ready turns false
_OUTDATED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


class Reporter:
    def __init__(self, hub: ApiClient, fleet: Fleet) -> None:
        self._hub, self._fleet = hub, fleet
        self._bucket = TokenBucket(WRITES_A_SECOND, WRITES_A_SECOND)
        self._outage = Outage("keep the status of members")
        self._compared: dict[str, tuple[object, float]] = {}  # in what state, and when

    async def run(self) -> NoReturn:
        members = self._fleet.members
        while True:
            self._compared = {k: each for k, each in self._compared.items() if k in members}
            for name in list(members):
                if name in members and self._fleet.is_listed:
                    await self._report(name)
            await asyncio.sleep(_POLL_SECONDS)

    async def _report(self, name: str) -> None:
        fleet = self._fleet
        member, link = fleet.members[name], fleet.links.get(name)
        old = fleet.stored[name].get("status") or {}
        if old and link and link.hindrance == CONNECTING and link.silent_seconds < _GRACE_SECONDS:
            return
        # Not the message, in which a member could say something new each time.
        state = member.uid, member.generation, readiness(fleet, name)[1]
        before, compared_at = self._compared.get(name, (None, -math.inf))
        if state == before and time.monotonic() - compared_at < FIGURES_SECONDS:
            return
        self._compared[name] = state, time.monotonic()
        if not (patch := patch_for(fleet, name, old, self._hub.now())):
            await asyncio.sleep(0)  # the figures of many large members take a while
            return
        await self._bucket.take()
        change = MergePatch({"status": patch}, "status")
        try:
            await object_writes.patch(self._hub, MEMBER_CLUSTER, name, member.version, change)
        except ApiError as error:
            del self._compared[name]
            if not (isinstance(error, Refused) and error.code in _OUTDATED):
                self._outage.report(error)
                await asyncio.sleep(self._outage.next_delay(error))
        else:
            self._outage.end()
