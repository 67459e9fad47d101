import json
from dataclasses import dataclass
from pathlib import Path

from scheduler import Node, NodePlugin, Reads


@dataclass(frozen=True)
class Cheapest(NodePlugin[None]):
    """Prefers the nodes whose instance type costs least."""

    prices: Path
    refresh_seconds: float = 60

    reads = Reads.NODE

    def fetch(self) -> dict[str, float]:
        return {kind: float(price) for kind, price in json.loads(self.prices.read_bytes()).items()}

    def rate(self, key: None, node: Node) -> float | None:
        price = self.data.get(node.labels.get("node.kubernetes.io/instance-type"))
        return None if price is None else -price
