from dataclasses import dataclass

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import Retrying

MAX_ATTEMPTS = 100


@dataclass(frozen=True)
class Alternates(Retrying):
    """Tries another node at once when a reservation or a bind fails."""

    max_attempts: int = 3

    def __post_init__(self) -> None:
        if not 1 <= self.max_attempts <= MAX_ATTEMPTS:
            raise ArgumentError("maxAttempts", f"must be from 1 to {MAX_ATTEMPTS}")

    def tries_another_node(self, failures: int) -> bool:
        return failures < self.max_attempts
