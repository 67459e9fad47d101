from dataclasses import dataclass

from scheduler import Cluster, Node, NodePlugin, Pod, Reason


@dataclass(frozen=True)
class TeamCap(NodePlugin[str]):
    """At most `limit` pods of one team on a node."""

    limit: int = 3

    def key(self, pod: Pod, cluster: Cluster, now: float) -> str | None:
        return pod.labels.get("team")

    def check(self, key: str, node: Node) -> Reason | None:
        if node.count({"team": key}) < self.limit:
            return None
        return Reason("node(s) were at the team's limit", evicting_helps=True)
