"""The tutorial's rule in its costliest form, a loop over each node's pods."""

from dataclasses import dataclass

from scheduler import Cluster, Node, NodePlugin, Pod, Reason


@dataclass(frozen=True)
class TeamCap(NodePlugin[str]):
    limit: int = 3

    def key(self, pod: Pod, cluster: Cluster, now: float) -> str | None:
        return pod.labels.get("team")

    def check(self, key: str, node: Node) -> Reason | None:
        teammates = sum(pod.labels.get("team") == key for pod in node.pods)
        return None if teammates < self.limit else Reason("node(s) were at the team's limit", True)
