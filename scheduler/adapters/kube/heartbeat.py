"""A Lease that elects nobody. It only shows that its last writer runs, and how it is configured."""

import asyncio
import logging
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import quote

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused, one_line
from scheduler.adapters.kube.lease import leases_in, timestamp
from scheduler.model.annotations import PUBLISHED_CONFIGURATION

log = logging.getLogger(__name__)

PERIOD_SECONDS = 10.0
_DURATION_SECONDS = 30
_FAREWELL_SECONDS = 1.0
_FAILURES = (ApiError, TimeoutError, msgspec.DecodeError, RecursionError)


class _Stored(msgspec.Struct):
    metadata: dict[str, Any]
    spec: dict[str, Any] = {}


class Heartbeat:
    """No failure leaves it."""

    def __init__(
        self, client: ApiClient, namespace: str, name: str, identity: str, publication: str
    ) -> None:
        self._client, self._name = client, name
        self._identity, self._publication = identity, publication
        self._label = one_line(f"the Lease {namespace}/{name}")
        self._collection = leases_in(namespace)
        self._path = f"{self._collection}/{quote(name, '')}"
        self._has_written = False

    async def keep(self) -> NoReturn:
        is_failing = False
        while True:
            try:
                async with asyncio.timeout(PERIOD_SECONDS):
                    await self._write(await self._fetch(), self._identity)
            except _FAILURES as error:
                if not is_failing:
                    cause = str(error) or "no reply in time"
                    log.warning("cannot publish the configuration in %s: %s", self._label, cause)
                is_failing = True
            else:
                is_failing, self._has_written = False, True
            await asyncio.sleep(PERIOD_SECONDS)

    async def release(self) -> None:
        """Unless a successor has written since."""
        with suppress(*_FAILURES):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                stored = await self._fetch() if self._has_written else None
                if stored and stored.spec.get("holderIdentity") == self._identity:
                    await self._write(stored, "")

    async def _fetch(self) -> _Stored | None:
        try:
            reply = await self._client.request("GET", self._path, throttled=False)
        except Refused as error:
            if error.code != 404:
                raise
            return None
        return msgspec.json.decode(reply, type=_Stored)

    async def _write(self, stored: _Stored | None, holder: str) -> None:
        metadata: dict[str, Any] = stored.metadata if stored else {"name": self._name}
        annotations = metadata.get("annotations", {}) | {PUBLISHED_CONFIGURATION: self._publication}
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": _DURATION_SECONDS,
            "renewTime": timestamp(),
        }
        body = msgspec.json.encode(_Stored(metadata | {"annotations": annotations}, spec))
        method, path = ("PUT", self._path) if stored else ("POST", self._collection)
        await self._client.request(method, path, body, throttled=False)
