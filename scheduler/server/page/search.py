"""Pods and nodes, by a part of their name."""

from heapq import nsmallest

from scheduler.analysis.world import World

MAX_MATCHES = 20


def search(world: World, text: str) -> dict[str, object]:
    """Whole names first; then pending pods, nodes and placed pods."""
    cluster, wanted = world.cluster, text.lower()
    nodes = [node.name for node in cluster.nodes.at if node is not None]
    ending = f"/{wanted}"
    found = [
        (name != wanted and not name.endswith(ending), order, name)
        for order, names in enumerate((world.pending, nodes, cluster.pods.by_key))
        for name in names
        if wanted in name.lower()
    ]

    def match(order: int, name: str) -> tuple[str, str, str]:
        if order == 1:
            return "node", name, "node"
        return "pod", name, f"on {cluster.pods.by_key[name].node_name}" if order else "pending"

    matches = [match(order, name) for _, order, name in nsmallest(MAX_MATCHES, found)]
    return {"text": text, "count": len(found), "matches": matches}
