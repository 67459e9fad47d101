from dataclasses import dataclass

from scheduler.framework.label_args import check_label_key
from scheduler.framework.plugin import MAX_SCORE, PercentPlugin, Reads
from scheduler.framework.remembering import ReadsHistory
from scheduler.model.labels import ZONE
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class OwnerCell(PercentPlugin[str], ReadsHistory):
    """Prefers the cell in which the last pod of the same owner was placed."""

    cell_label: str = ZONE

    reads = Reads.NODE

    def __post_init__(self) -> None:
        check_label_key("cellLabel", self.cell_label)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> str | None:
        if (stay := cluster.history.last_stay(pod)) is None:
            return None
        node = cluster.node(stay.node_name)
        return (node.labels if node else stay.node_labels or {}).get(self.cell_label)

    def score(self, key: str, rows: Rows) -> Ints:
        return rows.map(self.cell_label, lambda cell: MAX_SCORE * (cell == key))
