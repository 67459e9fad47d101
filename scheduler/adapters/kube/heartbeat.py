"""A Lease that elects nobody. It only shows that its last writer runs, and how it is configured."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime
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
        self._displaced: _Stored | None = None  # the last that another replica wrote

    async def keep(self) -> NoReturn:
        is_failing = False
        while True:
            try:
                async with asyncio.timeout(PERIOD_SECONDS):
                    await self._beat()
            except _FAILURES as error:
                if not is_failing:
                    cause = str(error) or "no reply in time"
                    log.warning("cannot publish the configuration in %s: %s", self._label, cause)
                is_failing = True
            else:
                is_failing, self._has_written = False, True
            await asyncio.sleep(PERIOD_SECONDS)

    async def release(self) -> None:
        """Unless a successor has written since. Another replica that may still run gets it back."""
        with suppress(*_FAILURES):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                stored = await self._fetch() if self._has_written else None
                if stored and stored.spec.get("holderIdentity") == self._identity:
                    await self._write(stored, *self._parting_words())

    async def _beat(self) -> None:
        stored = await self._fetch()
        if stored and stored.spec.get("holderIdentity") not in (None, "", self._identity):
            self._displaced = stored
        await self._write(stored, _renewed_by(self._identity), self._publication)

    def _parting_words(self) -> tuple[dict[str, Any], str]:
        if other := self._displaced:
            with suppress(KeyError, TypeError, ValueError):
                renewed = datetime.fromisoformat(other.spec["renewTime"]).timestamp()
                if self._client.now() < renewed + _DURATION_SECONDS:
                    return other.spec, other.metadata["annotations"][PUBLISHED_CONFIGURATION]
        return _renewed_by(""), self._publication

    async def _fetch(self) -> _Stored | None:
        try:
            reply = await self._client.request("GET", self._path, throttled=False)
        except Refused as error:
            if error.code != 404:
                raise
            return None
        return msgspec.json.decode(reply, type=_Stored)

    async def _write(self, stored: _Stored | None, spec: dict[str, Any], publication: str) -> None:
        metadata: dict[str, Any] = stored.metadata if stored else {"name": self._name}
        annotations = metadata.get("annotations", {}) | {PUBLISHED_CONFIGURATION: publication}
        body = msgspec.json.encode(_Stored(metadata | {"annotations": annotations}, spec))
        method, path = ("PUT", self._path) if stored else ("POST", self._collection)
        await self._client.request(method, path, body, throttled=False)


def _renewed_by(holder: str) -> dict[str, Any]:
    return {
        "holderIdentity": holder,
        "leaseDurationSeconds": _DURATION_SECONDS,
        "renewTime": timestamp(),
    }
