"""What is fuzzed."""

import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple

# An exception that Berth caught, and named in a message. SchedulerError is a pod's reason.
RAISED = re.compile(r"\b(?!Scheduler)[A-Z][a-zA-Z]+(Error|Warning)\b")


class Target(NamedTuple):
    make: Callable[[Random], bytes]
    check: Callable[[bytes], object]  # returns if Berth took the input
    refusals: tuple[type[Exception], ...]  # Berth's own errors; any other is a finding
    inputs: int  # of the short pass


class RefusedError(Exception):
    """For a check whose subject refuses in another way than by raising."""
