"""What nodes and containers really use. CPU is in millicores, and memory is the working set."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.model.requests import CPU, MEMORY

MEASURED = (CPU, MEMORY)
STALE_SECONDS = 180.0


class Reading(NamedTuple):
    """Both amounts are finite, and not negative."""

    at: float  # since 1970
    window: float  # the seconds before that over which the CPU was averaged
    cpu: float
    memory: float

    def is_fresh(self, now: float) -> bool:
        return abs(now - self.at) <= STALE_SECONDS


NodeReadings = Mapping[str, Reading]  # by name
PodReadings = Mapping[str, Mapping[str, Reading]]  # by the pod's key, then by container


class Series(NamedTuple):
    """One container's past use of one resource."""

    namespace: str
    pod: str
    container: str
    resource: str
    step: float  # the seconds that each value stands for
    times: NDArray[np.float64]
    values: NDArray[np.float64]
