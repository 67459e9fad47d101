"""Decodes a JSON reply with one long list as it comes, so that it is never held whole."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from typing import Generic, TypeVar

import msgspec

from scheduler.adapters.kube.transport import MAX_REPLY_BYTES, Read
from scheduler.adapters.usage.source import UsageError

MAX_LIST_BYTES = 1 << 30
_PART_BYTES = 64 << 10
_LIST = re.compile(rb'"(?:items|result)"\s*:\s*\[')
# A quote in a string is escaped, so this cannot match within one.
_BETWEEN_ITEMS = re.compile(rb'\}\s*,\s*(?=\{\s*"(?:metadata|metric)"\s*:)')
_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')

T = TypeVar("T")


class TooMuchError(UsageError):
    """A smaller question may be answered."""

    def __init__(self, message: str) -> None:
        super().__init__("invalid", message)


class LongList(Generic[T]):
    def __init__(self, reply: type[T], sender: str, limit: int = MAX_LIST_BYTES) -> None:
        self._decode: Callable[[bytes], T] = msgspec.json.Decoder(reply).decode
        self._sender, self._limit = sender, limit

    async def parts(self, read: Read, deadline: float) -> AsyncGenerator[T, None]:
        """Each is the reply with some of its items. Only the last has what follows the list.

        Raises TimeoutError at the deadline, which is by the loop's clock.
        """
        head, rest, size, searched = b"", bytearray(), 0, 0
        while chunk := await _next(read, deadline):
            rest += chunk
            size += len(chunk)
            for amount, limit in ((size, self._limit), (len(rest), MAX_REPLY_BYTES)):
                if amount > limit:
                    raise TooMuchError(f"{self._sender} sent more than the limit, {limit:,} bytes")
            if not head and (start := _LIST.search(rest, 0, _PART_BYTES)):
                head = bytes(rest[: start.end()])
                del rest[: start.end()]
            while head and (cut := _BETWEEN_ITEMS.search(rest, max(searched, _PART_BYTES))):
                part = self._part(head + rest[: cut.start() + 1] + _closing(head))
                del rest[: cut.end()]
                searched = 0
                yield part
                await asyncio.sleep(0)
            searched = len(rest)
        yield self._part(head + rest)

    def _part(self, data: bytes) -> T:
        try:
            return self._decode(data)
        except (msgspec.DecodeError, ValueError, RecursionError):
            # The decoder's words may quote the reply, and that may repeat a credential.
            problem = "is not the JSON that was asked for; check what answers there"
            raise UsageError("invalid", f"the reply of {self._sender} {problem}") from None


def _closing(head: bytes) -> bytes:
    bare = _STRING.sub(b"", head)
    return b"]" + b"}" * (bare.count(b"{") - bare.count(b"}"))


async def _next(read: Read, deadline: float) -> bytes:
    if asyncio.get_running_loop().time() > deadline:  # a read that need not wait never times out
        raise TimeoutError
    async with asyncio.timeout_at(deadline):
        return await read()
