from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.measuring import ReadsUsage
from scheduler.framework.pacing import Pacing
from scheduler.framework.plugin import MAX_SCORE, ArgumentError, Hold, Reads, Reason, Shortfall
from scheduler.model.duration import Duration
from scheduler.model.node_pods import is_daemon
from scheduler.model.pod import SYSTEM_CRITICAL, Pod
from scheduler.model.requests import CPU, MEMORY, SCORED_AS
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows
from scheduler.state.usage.expecting import Expected

WAITING_FOR_LOAD = "WaitingForLoad"  # an autoscaler would find room by requests, and buy nothing
_EASED = Changed.NODE | Changed.POD_LEFT | Changed.OBJECT
BUSY = {
    CPU: Reason("node(s) were using too much CPU", lifted_by=_EASED),
    MEMORY: Reason("node(s) were using too much memory", lifted_by=_EASED),
}


class Key(NamedTuple):
    expected: Expected
    is_paced: bool


@dataclass(frozen=True)
class LoadAware(Pacing[Key], ReadsUsage):
    """Keeps pods off nodes that are measured to be busy, and prefers the idlest."""

    cpu_percent: int = 85
    memory_percent: int = 90
    max_wait: Duration = Duration(300.0)  # noqa: RUF009

    reads = Reads.AMOUNTS
    is_rechecked = False

    def __post_init__(self) -> None:
        for field, percent in (("cpu", self.cpu_percent), ("memory", self.memory_percent)):
            if not 1 <= percent <= 100:
                raise ArgumentError(f"{field}Percent", "must be from 1 to 100")
        if self.max_wait < 0:
            raise ArgumentError("maxWait", "must not be negative")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key:
        if not cluster.loads.readings:
            cpu, memory = pod.request(SCORED_AS[CPU]), pod.request(SCORED_AS[MEMORY])
            return Key(Expected(cpu, memory, cpu), is_paced=False)
        # A nominee's victims are still in the reading, and a gang would hold its peers' room.
        is_exempt = pod.nominated_node or pod.gang or pod.priority >= SYSTEM_CRITICAL
        is_paced = not (is_exempt or is_daemon(pod)) and now < pod.created + self.max_wait
        return Key(cluster.loads.expected(pod), is_paced)

    def unpaced(self, key: Key) -> Key:
        return key._replace(is_paced=False)

    def pause(self, row: int, cluster: Cluster) -> Hold:
        text = (
            "waiting for load to fall: each node with room would use more than "
            f"{self.cpu_percent}% of its CPU or {self.memory_percent}% of its memory"
        )
        return Hold(text, reason=WAITING_FOR_LOAD)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        loads = rows.cluster.loads
        if not (key.is_paced and loads.readings):
            return
        is_read = rows.take(loads.is_read)
        for line, (name, reason) in enumerate(BUSY.items()):
            allowed = rows.allowance(name, self.percent(name))
            # Or a pod that nearly fills a node could never have one.
            own = np.minimum(float(key.expected[line]), allowed * 0.5)
            yield reason, is_read & (rows.take(loads.columns[line]) + own > allowed)

    def shortfalls(self, key: Key, rows: Rows) -> tuple[Shortfall, ...]:
        return ()

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.what is not Changed.POD_LEFT:
            return True
        return not any(
            mask[0] for _, mask in self.filter(key, Rows.one(change.cluster, change.row))
        )

    def score(self, key: Key, rows: Rows) -> NDArray[Any]:
        """Minus the fraction of its scarcer resource that each node would use."""
        loads = rows.cluster.loads
        if loads.readings:
            memory, cpu = rows.take(loads.columns[1]), rows.take(loads.columns[2])
        else:
            cpu, memory = rows.requested(SCORED_AS[CPU]), rows.requested(SCORED_AS[MEMORY])
        fullness: NDArray[Any] = np.maximum(
            (cpu + key.expected.starting_cpu) / rows.allowance(CPU, 100),
            (memory + key.expected.memory) / rows.allowance(MEMORY, 100),
        )
        return -fullness

    def normalise(self, key: Key, raw: NDArray[Any]) -> Ints:
        """The scale grows once the best is half full, so that overfull nodes still differ."""
        scaled = raw * (MAX_SCORE / max(1.0, -2 * float(raw.max())))
        scores: Ints = np.maximum(scaled + MAX_SCORE, 0).astype(np.int64)
        return scores

    def percent(self, resource: str) -> int:
        return self.cpu_percent if resource == CPU else self.memory_percent
