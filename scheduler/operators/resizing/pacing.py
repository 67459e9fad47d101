"""How often a namespace may ask the source. It outlasts the namespace's policies."""

from collections.abc import Callable


class Pace:
    """One turn in `seconds`. Unused ones are saved up, to at most `burst`."""

    def __init__(self, seconds: float, burst: int, now: Callable[[], float]) -> None:
        self._seconds, self._credit, self._now = seconds, (burst - 1) * seconds, now
        self._paid_until: dict[str, float] = {}

    def wait(self, namespace: str) -> float:
        """The seconds until its next turn."""
        return max(0.0, self._paid_until.get(namespace, 0.0) - self._credit - self._now())

    def take(self, namespace: str) -> None:
        now = self._now()
        self._paid_until = {name: at for name, at in self._paid_until.items() if at > now}
        self._paid_until[namespace] = self._paid_until.get(namespace, now) + self._seconds
