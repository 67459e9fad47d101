"""What workloads are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from scheduler.model.usage import NodeReadings

Json = dict[str, Any]

SCHEDULER_NAME = "contestant"
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
ZONES = 3


@dataclass(frozen=True)
class Workload:
    nodes: list[Json]
    backlog: list[Json]
    residents: list[Json] = field(default_factory=list)
    others: dict[str, list[Json]] = field(default_factory=dict)  # by the path of their collection
    # What is wrong with the result, from the pods at the end and the collection that is `judged`.
    faults: Callable[[list[Json], list[Json]], Iterator[str]] = lambda pods, judged: iter(())
    judged: str = ""
    definitions: list[Json] = field(default_factory=list)  # of custom resources
    readings: Callable[[], NodeReadings] | None = None  # for the metrics API to serve
    flags: list[str] = field(default_factory=list)  # of the contestant


def node(number: int) -> Json:
    name = f"node-{number}"
    room = {"cpu": "4", "memory": "32Gi", "pods": "110"}
    return {
        "metadata": {"name": name, "labels": {HOST: name, ZONE: f"zone-{number % ZONES}"}},
        "status": {"capacity": room, "allocatable": room},
    }


def pod(name: str, labels: Json, millicores: int = 100, mebibytes: int = 500, **spec: Any) -> Json:
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    container = {"name": "main", "image": "app:1", "resources": {"requests": requests}}
    return {
        "metadata": {"name": name, "namespace": "default", "labels": labels},
        "spec": {"schedulerName": SCHEDULER_NAME, "containers": [container], **spec},
    }


def nodes(count: int) -> list[Json]:
    return [node(number) for number in range(count)]


def zone_of(node_name: str) -> int:
    return int(node_name.removeprefix("node-")) % ZONES
