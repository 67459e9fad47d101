"""What every source of use offers."""

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Protocol

from scheduler.model.errors import BerthError
from scheduler.model.usage import NodeReadings, PodReadings, Reading, Series

CAUSES = ("down", "slow", "stale", "empty", "invalid")
NODES_SECONDS, PODS_SECONDS = 10.0, 50.0  # for an answer


class UsageError(BerthError):
    """`cause` is the label of a metric: one of CAUSES."""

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

    def pods_in_parts(self, namespace: str | None = None) -> AsyncGenerator[PodReadings, None]:
        """A few hundred containers at a time. One pod's may be in several parts."""

    async def pods(self, namespace: str | None = None) -> PodReadings:
        whole: dict[str, dict[str, Reading]] = {}
        async for part in self.pods_in_parts(namespace):
            for key, containers in part.items():
                whole.setdefault(key, {}).update(containers)
        return whole

    def history(self, namespace: str, start: float, end: float) -> AsyncIterator[Series]:
        """Each value of memory is the highest of its step.

        A container's series comes in pieces of at most a day, the oldest first.
        """
