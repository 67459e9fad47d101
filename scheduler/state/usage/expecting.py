"""What a pod is expected to use before it has been measured."""

from typing import NamedTuple

from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY, SCORED_AS
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage.estimator import Estimator
from scheduler.state.usage.profile import DAY

PERCENTILE = 95
LEAST_HISTORY = 300.0
START_MILLICORES = 1000  # programs burn a core as they start, which no history or request shows


class Expected(NamedTuple):
    cpu: int
    memory: int
    starting_cpu: int


def usual_use(workload: WorkloadKey, estimator: Estimator) -> tuple[int, int] | None:
    """Of one replica, without containers that it no longer has. None with too little history."""
    known = estimator.containers(workload).values()
    newest = max((each.memory.last_at for each in known), default=0.0)
    current = [each for each in known if each.memory.last_at > newest - DAY]
    if all(each.memory.covered_seconds < LEAST_HISTORY for each in current):
        return None
    cpu = sum(each.cpu.likely(PERCENTILE) for each in current)
    return round(cpu), round(sum(each.memory.likely(PERCENTILE) for each in current))


def expected_of(pod: Pod, usual: tuple[int, int] | None) -> Expected:
    cpu, memory = usual or (pod.request(SCORED_AS[CPU]), pod.request(SCORED_AS[MEMORY]))
    burst = START_MILLICORES
    if pod.limits.caps_cpu:
        cpu, burst = min(cpu, pod.limits.cpu), min(burst, pod.limits.cpu)
    return Expected(cpu, memory, max(cpu, burst))
