from collections.abc import Iterator
from dataclasses import dataclass

from numpy import bool_
from numpy.typing import NDArray

from scheduler import Cluster, Plugin, Pod, Reads, Reason, Rows


@dataclass(frozen=True)
class ZoneCap(Plugin[str]):
    """At most `limit` pods of one team in a zone."""

    limit: int = 10
    zone_label: str = "topology.kubernetes.io/zone"

    reads = Reads.CLUSTER

    def key(self, pod: Pod, cluster: Cluster, now: float) -> str | None:
        return pod.labels.get("team")

    def filter(self, key: str, rows: Rows) -> Iterator[tuple[Reason, NDArray[bool_]]]:
        yield Reason("node(s) had no zone"), rows.label(self.zone_label, lambda zone: zone is None)
        is_full = rows.count({"team": key}, per=self.zone_label) >= self.limit
        yield Reason("node(s) were in a zone at the team's limit", evicting_helps=True), is_full
