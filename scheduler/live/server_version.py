"""Notices an API server that is newer than the rules which Berth follows."""

import asyncio
import logging
import re
from contextlib import suppress
from typing import NoReturn

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError

log = logging.getLogger(__name__)

NEWEST_KNOWN = (1, 34)
_CHECK_SECONDS, _RETRY_SECONDS = 300.0, 10.0


class _Version(msgspec.Struct, rename="camel"):
    git_version: str


class ServerVersion:
    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self.seen: tuple[int, int] | None = None

    @property
    def is_newer(self) -> bool:
        return self.seen is not None and self.seen > NEWEST_KNOWN

    async def follow(self) -> NoReturn:
        """A cluster is upgraded under a running Berth. The watches report any outage."""
        while True:
            with suppress(ApiError, msgspec.DecodeError, RecursionError):
                reply = await self._client.request("GET", "/version")
                self._note(msgspec.json.decode(reply, type=_Version).git_version)
            await asyncio.sleep(_CHECK_SECONDS if self.seen else _RETRY_SECONDS)

    def _note(self, text: str) -> None:
        found = re.match(r"v?(\d{1,4})\.(\d{1,4})", text)
        if found and (version := (int(found[1]), int(found[2]))) != self.seen:
            self.seen = version
            if self.is_newer:
                log.warning(
                    "the API server is Kubernetes %d.%d, but Berth knows the rules only up to "
                    "%d.%d; upgrade Berth",
                    *version,
                    *NEWEST_KNOWN,
                )
