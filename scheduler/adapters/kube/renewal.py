"""Keeps a proof of identity current, with one renewal at a time however many requests wait."""

import asyncio
import logging
import math
import time

from scheduler.adapters.kube.credentials import Credentials, Proof
from scheduler.adapters.kube.errors import Unreachable
from scheduler.model.errors import BerthError

log = logging.getLogger(__name__)

MIN_INTERVAL_SECONDS = 1.0
"""Keeps a failing plugin, or one whose token is always refused, from running for every request."""


class Renewal:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._proof: Proof | None = None
        self._failure = ""
        self._task: asyncio.Task[None] | None = None
        self._rest_until = -math.inf

    async def current(self) -> Proof:
        """Waits only if there is no valid proof; one that is merely due is renewed meanwhile."""
        proof, now = self._proof, time.monotonic()
        if proof is not None and now < proof.expires_at:
            if now >= proof.renew_at:
                self._start()
            return proof
        return await self._renewed()

    async def instead_of(self, rejected: Proof) -> Proof:
        """The latest proof, which equals `rejected` if nothing has rotated."""
        if self._proof is not None and self._proof != rejected:
            return self._proof
        return await self._renewed()

    async def close(self) -> None:
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _renewed(self) -> Proof:
        self._start()
        if self._task is not None:
            # One impatient request must not cancel the renewal that the others wait for.
            await asyncio.shield(self._task)
        if self._failure:
            raise Unreachable(self._failure)
        assert self._proof is not None
        return self._proof

    def _start(self) -> None:
        if self._task is None and time.monotonic() >= self._rest_until:
            self._task = asyncio.create_task(self._renew())

    async def _renew(self) -> None:
        first = self._proof is None
        try:
            self._proof = await self._credentials.obtain()
            self._failure = ""
        except BerthError as error:
            if not first and not self._failure:
                log.warning("cannot renew the credentials: %s", error)
            self._failure = str(error)
        finally:
            self._task = None
        if self._failure or not first:
            self._rest_until = time.monotonic() + MIN_INTERVAL_SECONDS
