"""What every kind of plugin has: a name, args, and perhaps data from outside the cluster."""

from dataclasses import dataclass
from typing import Any, ClassVar


class NoDataError(Exception):
    """A plugin's `data` was read before any `fetch` had succeeded."""


class _NotFetched:
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise NoDataError("its fetch() has not succeeded yet")


@dataclass(frozen=True)
class Policy:
    """A subclass is a frozen dataclass whose fields are its arguments."""

    reads_annotations: ClassVar[bool] = False

    # Without annotations, so that a subclass can make the first an argument.
    refresh_seconds = 60.0
    data = _NotFetched()  # type: Any

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def has_users_rules(self) -> bool:
        """If so, nothing is known of what it reads or when it fails."""
        return False

    @property
    def fetches(self) -> bool:
        return type(self).fetch is not Policy.fetch

    def fetch(self) -> object:
        """Runs on a thread of its own, every `refresh_seconds`. Its result becomes `data`."""
        return None

    def receive(self, data: object) -> None:
        """For the engine alone, which also drops what it had cached."""
        object.__setattr__(self, "data", data)
