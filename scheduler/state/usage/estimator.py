"""What each workload's containers use. Placement, `berth rightsize` and resizing all ask here."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from scheduler.model.requests import CPU
from scheduler.model.usage import Reading, Series
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage.profile import Profile

MAX_CONTAINERS = 50_000  # of all workloads; those that were measured longest ago go first
MAX_CONTAINERS_EACH = 64


class Profiles(NamedTuple):
    cpu: Profile
    memory: Profile

    def of(self, resource: str) -> Profile:
        return self.cpu if resource == CPU else self.memory


class Estimator:
    def __init__(self) -> None:
        self._workloads: OrderedDict[WorkloadKey, dict[str, Profiles]] = OrderedDict()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def containers(self, workload: WorkloadKey) -> Mapping[str, Profiles]:
        """By name."""
        return self._workloads.get(workload) or {}

    def observe(
        self, workload: WorkloadKey, readings: Mapping[str, Reading], seconds: float
    ) -> None:
        """One pod's containers. `seconds` pass between two readings."""
        for container, reading in readings.items():
            profiles = self._profiles(workload, container)
            profiles.cpu.add(reading.at, reading.cpu, seconds)
            profiles.memory.add(reading.at, reading.memory, seconds)

    def learn(self, workload: WorkloadKey, series: Series) -> None:
        profile = self._profiles(workload, series.container).of(series.resource)
        profile.add_all(series.times, series.values, series.step)

    def forget(self, workload: WorkloadKey) -> None:
        self._count -= len(self._workloads.pop(workload, ()))

    def _profiles(self, workload: WorkloadKey, container: str) -> Profiles:
        containers = self._workloads.setdefault(workload, {})
        self._workloads.move_to_end(workload)
        if (profiles := containers.get(container)) is None:
            if len(containers) >= MAX_CONTAINERS_EACH:
                del containers[min(containers, key=lambda name: containers[name].memory.last_at)]
                self._count -= 1
            profiles = containers[container] = Profiles(Profile(), Profile())
            self._count += 1
            while self._count > MAX_CONTAINERS:
                self._count -= len(self._workloads.popitem(last=False)[1])
        return profiles
