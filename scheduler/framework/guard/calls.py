"""Every call into a user's plugin."""

import inspect
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import ClassVar, TypeVar

from scheduler.framework.plugin import ContractError, PodError
from scheduler.framework.policy import NoDataError, Policy

T = TypeVar("T")

_MAX_TEXT = 500


class PluginError(PodError):
    """A user's plugin raised, or gave an answer of the wrong shape."""


class Calls:
    """Its counters are read by another thread, and affect no decision."""

    def __init__(self, plugin: Policy) -> None:
        self.name = type(plugin).__name__
        self.files = _files_of(type(plugin))
        self.running_since: float | None = None  # on the monotonic clock
        self.seconds = 0.0
        self.longest = 0.0

    def make(self, method: Callable[..., T], *arguments: object) -> T:
        started = self.running_since = time.monotonic()
        try:
            return method(*arguments)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise PluginError(f"the plugin {self.name} {self.describe(error)}") from error
        finally:
            self.running_since = None
            took = time.monotonic() - started
            self.seconds += took
            self.longest = max(self.longest, took)

    def describe(self, error: BaseException) -> str:
        if isinstance(error.__cause__, StopIteration):  # Python wraps one that leaves a generator
            error = error.__cause__
        place = self.locate(traceback.extract_tb(error.__traceback__))
        if isinstance(error, NoDataError):
            return f"has no data: {error}"
        if isinstance(error, ContractError):
            return f"broke its contract{place}: {error}"
        return f"failed{place}: {describe_error(error)}"

    def locate(self, stack: traceback.StackSummary) -> str:
        """The innermost line of the plugin's own code, to follow a verb."""
        for frame in reversed(stack):
            if frame.filename in self.files:
                return f" at {PurePath(frame.filename).name}:{frame.lineno}"
        return ""


@dataclass(frozen=True)
class Guarded(Policy):
    """Stands in for a user's plugin. Only the documented members of that plugin are used."""

    inner: Policy
    calls: Calls

    reads_annotations: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "refresh_seconds", self.inner.refresh_seconds)

    @property
    def name(self) -> str:
        return self.calls.name

    @property
    def has_users_rules(self) -> bool:
        return True

    @property
    def fetches(self) -> bool:
        return type(self.inner).fetch is not Policy.fetch

    def fetch(self) -> object:
        return self.inner.fetch()

    def receive(self, data: object) -> None:
        Policy.receive(self.inner, data)


def describe_error(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()[:_MAX_TEXT]


def _files_of(plugin_type: type) -> set[str]:
    own = [each for each in plugin_type.__mro__ if not each.__module__.startswith("scheduler.")]
    members = (member for each in own for member in vars(each).values())
    return {member.__code__.co_filename for member in members if inspect.isfunction(member)}
