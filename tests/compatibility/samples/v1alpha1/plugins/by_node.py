from dataclasses import dataclass

from scheduler import ArgumentError, Hold, NodePlugin, Reads, Reason


@dataclass(frozen=True)
class ByNode(NodePlugin):
    """Keeps a team off closed nodes, within caps, and on the cheapest."""

    max_pods: int
    refresh_seconds: float = 30

    reads = Reads.CLUSTER

    def __post_init__(self):
        if self.max_pods < 1:
            raise ArgumentError("maxPods", "must be positive")

    def fetch(self):
        return {"a": 3, "b": 1, "c": 2}

    def key(self, pod, cluster, now):
        if "held" in pod.annotations:
            text = f"{self.name} holds {pod.namespace}/{pod.name} with {', '.join(pod.images)}"
            return Hold(f"{text}, {now - pod.created:.0f} s old", unschedulable=True)
        team = pod.labels.get("team")
        return team and (team, pod.request("cpu"), cluster.count({"team": team}, namespace="lab"))

    def check(self, key, node):
        team, cpu, placed = key
        if "closed" in node.annotations:
            return Reason(f"node(s) were closed, with {placed} of the team placed")
        if node.count({"team": team}, namespace="lab", per="zone") >= self.max_pods:
            return Reason("node(s) were in a full zone", evicting_helps=True)
        if any(each.priority > 0 and not each.terminating for each in node.pods):
            return Reason(f"node(s) in {node.labels['zone']} ran urgent pods")
        if node.requested("cpu") + cpu > node.allocatable("cpu") / 2:
            return Reason("node(s) were half full")
        return None

    def rate(self, key, node):
        return -self.data[node.name]
