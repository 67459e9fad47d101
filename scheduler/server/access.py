"""Who may read what is not a probe: TokenReview, then SubjectAccessReview."""

import asyncio
import hashlib
import time
from http import HTTPStatus
from typing import NamedTuple

from scheduler.adapters.kube import reviews
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError
from scheduler.server.errors import RequestError
from scheduler.server.exposure import Exposure

ALLOWED_SECONDS, REFUSED_SECONDS = 60.0, 10.0
# A reader stays allowed for this long while no review can be had: an outage is when it looks.
OUTAGE_SECONDS = 600.0
MAX_REVIEWS_PER_SECOND = 20
_MAX_REMEMBERED = 1024
_REVIEW_SECONDS = 5.0


class _Verdict(NamedTuple):
    at: float
    refusal: tuple[HTTPStatus, str] | None


class Access:
    def __init__(self, client: ApiClient, exposure: Exposure) -> None:
        self._client, self._exposure = client, exposure
        # Apart, so that a flood of wrong tokens cannot push a right one out.
        self._allowed: dict[tuple[bytes, str], _Verdict] = {}
        self._refused: dict[tuple[bytes, str], _Verdict] = {}
        self._second, self._reviews = 0, 0

    async def require(self, authorization: str, path: str) -> None:
        """Raises a RequestError unless a request with this header may get the path."""
        if self._exposure.tls is None:
            if self._exposure.host.is_loopback:
                return
            raise RequestError(
                HTTPStatus.FORBIDDEN, f"off loopback, {path} is served only over TLS"
            )
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (token.strip() and token.isascii()):
            raise RequestError(HTTPStatus.UNAUTHORIZED, "a bearer token is required")
        if refusal := (await self._verdict(token.strip(), path)).refusal:
            raise RequestError(*refusal)

    async def _verdict(self, token: str, path: str) -> _Verdict:
        slot, now = (hashlib.sha256(token.encode()).digest(), path), time.monotonic()
        known = self._allowed.get(slot) or self._refused.get(slot)
        if known and now - known.at < (REFUSED_SECONDS if known.refusal else ALLOWED_SECONDS):
            return known
        try:
            verdict = _Verdict(
                now, await self._review(token, path, is_stranger=slot not in self._allowed)
            )
        except (ApiError, TimeoutError) as error:
            if known and not known.refusal and now - known.at < OUTAGE_SECONDS:
                return known
            cause = f"the token could not be reviewed: {str(error) or 'no reply in time'}"
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, cause) from None
        self._allowed.pop(slot, None)
        self._refused.pop(slot, None)
        remembered = self._refused if verdict.refusal else self._allowed
        if len(remembered) >= _MAX_REMEMBERED:
            del remembered[next(iter(remembered))]
        remembered[slot] = verdict
        return verdict

    async def _review(
        self, token: str, path: str, *, is_stranger: bool
    ) -> tuple[HTTPStatus, str] | None:
        if is_stranger:
            self._count_review()
        async with asyncio.timeout(_REVIEW_SECONDS):
            user = await reviews.authenticate(self._client, token)
            if user is None:
                return HTTPStatus.UNAUTHORIZED, "the API server does not accept this token"
            if not await reviews.may_get(self._client, user, path):
                return (
                    HTTPStatus.FORBIDDEN,
                    f"{user.username} may not get the nonResourceURL {path}",
                )
        return None

    def _count_review(self) -> None:
        second = int(time.monotonic())
        self._second, self._reviews = second, self._reviews + 1 if second == self._second else 1
        if self._reviews > MAX_REVIEWS_PER_SECOND:
            cause = f"over {MAX_REVIEWS_PER_SECOND} unknown tokens a second"
            raise RequestError(HTTPStatus.TOO_MANY_REQUESTS, cause)
