"""The client's own limit on requests a second."""

import asyncio
import time


class TokenBucket:
    """Callers pass in the order that they came, and one that gives up costs the rest nothing."""

    def __init__(self, qps: float, burst: int) -> None:
        self._qps = qps
        self._burst = burst
        self._tokens = float(burst)
        self._filled_at = time.monotonic()
        self._turn = asyncio.Lock()

    async def take(self) -> None:
        async with self._turn:
            while self._refill() < 1:
                await asyncio.sleep(max((1 - self._tokens) / self._qps, 0.001))
            self._tokens -= 1

    def _refill(self) -> float:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self._qps)
        self._filled_at = now
        return self._tokens
