"""What extenders have refused in one attempt, as a filter that comes after all others."""

from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.framework.plugin import Plugin, Reason
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows

MAX_REASONS = 32
_OTHER = "node(s) were refused by an extender for other reasons"


class Vetoes:
    def __init__(self) -> None:
        self.spared: set[str] = set()  # the nodes on which nothing may be evicted
        self._refused: dict[str, list[str]] = {}  # nodes, by reason
        self._masks: list[tuple[Reason, Mask]] = []
        self._layout = -1

    def __bool__(self) -> bool:
        return bool(self._refused or self.spared)

    def refuse(self, node: str, reason: str) -> None:
        is_listed = reason in self._refused or len(self._refused) < MAX_REASONS
        self._refused.setdefault(reason if is_listed else _OTHER, []).append(node)
        self._layout = -1

    def clear(self) -> None:
        """A parked pod keeps this object, and has no use for the names."""
        self.spared, self._refused, self._masks = set(), {}, []

    def masks(self, cluster: Cluster) -> list[tuple[Reason, Mask]]:
        if self._layout != cluster.nodes.layout:
            self._layout, rows = cluster.nodes.layout, Rows(cluster)
            self._masks = [(Reason(r), match_names(n, rows)) for r, n in self._refused.items()]
        return self._masks


@dataclass(frozen=True)
class Extender(Plugin[Vetoes]):
    """Named as kube-scheduler's metrics name it."""

    def filter(self, key: Vetoes, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        return ((reason, rows.take(mask)) for reason, mask in key.masks(rows.cluster))
