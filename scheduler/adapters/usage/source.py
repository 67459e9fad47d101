"""What every source of use offers."""

from collections.abc import AsyncIterator
from typing import Protocol

from scheduler.model.errors import BerthError
from scheduler.model.usage import NodeReadings, PodReadings, Series


class UsageError(BerthError):
    """`cause` is the label of a metric: down, slow, stale, empty or invalid."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Source(Protocol):
    """Each call ends in bounded time, and fails only with UsageError.

    It leaves out a reading that is stale or no amount, and fails if that leaves none.
    """

    @property
    def name(self) -> str:
        """For messages. It holds no credential."""

    @property
    def has_history(self) -> bool: ...

    async def nodes(self) -> NodeReadings: ...

    async def pods(self, namespace: str | None = None) -> PodReadings: ...

    def history(self, namespace: str, start: float, end: float) -> AsyncIterator[Series]:
        """Each value of memory is the highest of its step."""
