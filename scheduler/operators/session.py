"""What kopf uses of an aiohttp session, on Berth's own client.

So an operator has the same credentials, renewals, proxy and error messages as everything else.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, NoReturn, Self

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import OutcomeUnknown
from scheduler.model.errors import BerthError
from scheduler.model.kind import Kind

_SILENCE_SECONDS = 300.0  # kopf gives up on a quiet watch sooner
_REWATCH_SECONDS = 0.5  # kopf does not pause between two watches


class Session:
    """It only reads. A failure goes to `failure` and not to kopf, which would log every retry."""

    SERVER = "berth://"  # kopf puts it before each path
    closed = False

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._open: Counter[str] = Counter()
        self.headers: dict[str, str] = {}
        self.failure: asyncio.Future[NoReturn] = asyncio.get_running_loop().create_future()

    def is_busy_with(self, kind: Kind[Any]) -> bool:
        """With its objects, or with the discovery that comes before."""
        return any(path == kind.path or path.count("/") <= 3 for path in +self._open)

    async def request(self, method: str, url: str, **_: object) -> "_Response":
        path = url.removeprefix(self.SERVER.rstrip("/"))
        if method.upper() != "GET":
            await self._fail(BerthError(f"kopf tried to {method} {path}"))
        return _Response(self, path)

    async def close(self) -> None:
        """The client is its owner's to close."""

    async def read(self, path: str) -> Any:
        return msgspec.json.decode(b"".join([chunk async for chunk in self._chunks(path)]))

    async def follow(self, path: str) -> AsyncIterator[bytes]:
        async for chunk in self._chunks(path, may_break=True):
            yield chunk
        await asyncio.sleep(_REWATCH_SECONDS)

    async def _chunks(self, path: str, *, may_break: bool = False) -> AsyncIterator[bytes]:
        with self._noting(path.partition("?")[0]):
            try:
                async with self._client.stream(path, silence=_SILENCE_SECONDS) as read:
                    with suppress(*([OutcomeUnknown] if may_break else [])):
                        while chunk := await read():
                            yield chunk
            except BerthError as error:
                await self._fail(error)

    @contextmanager
    def _noting(self, path: str) -> Iterator[None]:
        self._open[path] += 1
        try:
            yield
        finally:
            self._open[path] -= 1

    async def _fail(self, error: BerthError) -> None:
        if not self.failure.done():
            self.failure.set_exception(error)
        await asyncio.Future()


class _Response:
    """The request is sent when its content is asked for."""

    status = HTTPStatus.OK

    def __init__(self, session: Session, path: str) -> None:
        self._session, self._path = session, path

    @property
    def content(self) -> Self:
        return self

    async def json(self) -> Any:
        return await self._session.read(self._path)

    def iter_chunked(self, _: int) -> AsyncIterator[bytes]:
        return self._session.follow(self._path)

    def close(self) -> None:
        """A request ends with the task that reads it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
