from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.framework.change import Changed
from scheduler.framework.plugin import MAX_SCORE, Plugin, Reads, Reason
from scheduler.model.pod import Pod
from scheduler.model.taints import HARD_EFFECTS, Tolerations
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import untolerated_taints
from scheduler.state.rows import Rows

TAINTED = Reason("node(s) had untolerated taint(s)", lifted_by=Changed.NODE)


@dataclass(frozen=True)
class TaintToleration(Plugin[Tolerations]):
    """Refuses nodes with an untolerated hard taint, and prefers those with few soft ones."""

    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Tolerations:
        return pod.tolerations

    def filter(self, key: Tolerations, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        yield TAINTED, untolerated_taints(key, HARD_EFFECTS, rows) > 0

    def score(self, key: Tolerations, rows: Rows) -> Ints:
        return untolerated_taints(key, ("PreferNoSchedule",), rows)

    def normalise(self, key: Tolerations, raw: Ints) -> Ints | int:
        most = raw.item(raw.argmax())
        return MAX_SCORE - MAX_SCORE * raw // most if most else MAX_SCORE
