"""Requests to the API server. One is repeated only if the server says that it did not run it."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from typing import Self
from urllib.parse import urlsplit

from scheduler.adapters.kube.credentials import Credentials, Proof
from scheduler.adapters.kube.errors import (
    ApiError,
    OutcomeUnknown,
    Refused,
    Unreachable,
    failure,
    name_request,
    read_status,
)
from scheduler.adapters.kube.renewal import Renewal
from scheduler.adapters.kube.throttle import TokenBucket
from scheduler.adapters.kube.transport import Failed, Read, Transport
from scheduler.framework.metrics import Histograms

MAX_REPEATS = 10
MAX_RETRY_AFTER_SECONDS = 60.0
_DATE_LAG_SECONDS = 2.0  # a Date header is cut to the second, and takes time to come
_JSON = "application/json"
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)  # client-go's


class ApiClient:
    """Use it with `async with`. A `qps` of None, zero or less sets no limit."""

    def __init__(
        self, credentials: Credentials, *, qps: float | None = None, burst: int | None = None
    ) -> None:
        self._credentials = credentials
        self._renewal = Renewal(credentials)
        self.host = urlsplit(credentials.server).netloc
        self.replies: Counter[tuple[str, str]] = Counter()  # by code and method
        self.seconds = Histograms(_BUCKETS)  # by host and method
        self.leads: Callable[[], bool] = lambda: True
        self.logs_watches = True  # when they fail, and when they work again
        self._bucket: TokenBucket | None = None
        self.limit(qps, burst)

    def limit(self, qps: float | None, burst: int | None = None) -> None:
        if qps is not None and 0 < qps < math.inf:
            self._bucket = TokenBucket(qps, burst if burst and burst > 0 else math.ceil(qps))

    async def __aenter__(self) -> Self:
        self._transport = Transport(self._credentials)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._renewal.close()
        await self._transport.close()

    def now(self) -> float:
        """The time by the server's clock, once a reply has told it. A laptop's may be far off."""
        local = time.time()
        if self._transport.last_date is None:
            return local
        date, heard_at = self._transport.last_date
        try:
            told = parsedate_to_datetime(date).timestamp() + time.monotonic() - heard_at
        except (ValueError, OverflowError):
            return local
        return local if 0 <= local - told < _DATE_LAG_SECONDS else told

    async def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        content_type: str = _JSON,
        accept: str | None = None,
        throttled: bool = True,
        as_leader: bool = False,
    ) -> bytes:
        """The body of a 2xx reply, or an ApiError. `path` has any query and is already escaped.

        With `as_leader`, each try is made only if `leads()` after whatever it had to wait for.
        Cancelling this leaves the outcome unknown.
        """
        repeats = 0
        renewed = False
        try:
            while True:
                if throttled and self._bucket is not None:
                    await self._bucket.take()
                proof = await self._renewal.current()
                if as_leader and not self.leads():
                    raise Unreachable("a write was not sent, since the Lease may have expired")
                reply = await self._send(proof, method, path, accept or _JSON, content_type, body)
                if not isinstance(reply, Failed):
                    return reply
                if (
                    reply.code == 401
                    and not renewed
                    and await self._renewal.instead_of(proof) != proof
                ):
                    renewed = True
                    continue
                error = self._failure(method, path, reply)
                if error.retry_after:
                    await asyncio.sleep(error.retry_after)
                if reply.code != 429 or repeats == MAX_REPEATS:
                    raise error
                repeats += 1
        except ApiError as error:
            if repeats and method != "GET" and not _tells_of_an_earlier_try(error):
                raise OutcomeUnknown(str(error)) from error
            raise

    async def _send(
        self,
        proof: Proof,
        method: str,
        path: str,
        accept: str,
        content_type: str,
        body: bytes | None,
    ) -> bytes | Failed:
        started, code = time.monotonic(), "<error>"
        try:
            reply = await self._transport.send(
                proof, method, path, accept, content_type, body or b""
            )
            # The API server answers a creation with 201, and any other success with 200.
            code = (
                str(reply.code)
                if isinstance(reply, Failed)
                else "201"
                if method == "POST"
                else "200"
            )
            return reply
        finally:
            self.replies[code, method] += 1
            self.seconds[self.host, method].observe(time.monotonic() - started)

    @asynccontextmanager
    async def stream(
        self, path: str, *, silence: float, accept: str = _JSON
    ) -> AsyncIterator[Read]:
        """An unthrottled GET. Gives a function that reads what has come, or b"" at the end.

        It fails after `silence` seconds without data. The caller must honour an error's
        `retry_after`: waiting here would hide the outage from it.
        """
        proof = await self._renewal.current()
        for may_renew in (True, False):
            async with self._transport.stream(proof, path, accept, silence) as reply:
                if not isinstance(reply, Failed):
                    yield reply
                    return
            rejected = proof
            if reply.code == 401 and may_renew:
                proof = await self._renewal.instead_of(rejected)
            if proof == rejected:
                raise self._failure("GET", path, reply)

    def _failure(self, method: str, path: str, reply: Failed) -> ApiError:
        request = name_request(method, path)
        error = failure(request, reply.code, read_status(reply.body), self._credentials.origin)
        error.retry_after = _seconds(reply.retry_after, default=1.0 if reply.code == 429 else 0.0)
        return error


def _tells_of_an_earlier_try(error: ApiError) -> bool:
    """A gateway may give a 429 after passing a write on, so a repeat's failure settles nothing.

    The caller already takes these for a write that may have landed.
    """
    return isinstance(error, OutcomeUnknown) or (
        isinstance(error, Refused) and error.code in (404, 409, 429)
    )


def _seconds(retry_after: str | None, default: float) -> float:
    """The header holds seconds or, from some proxies, a date."""
    if retry_after is None:
        return default
    try:
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return default
    return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)
