"""The demo's view of its cluster. All that it shows is read back from the API server."""

import json
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from scheduler.model.errors import BerthError
from scheduler.model.node import parse_node
from scheduler.model.pod import parse_pod
from scheduler.model.requests import CPU
from scheduler.sandbox.client import Client, Json
from scheduler.sandbox.simulation.nodes import ZONE_LABEL

T = TypeVar("T")

_PATHS = {
    "nodes": "/api/v1/nodes",
    "pods": "/api/v1/namespaces/default/pods",
    "events": "/api/v1/namespaces/default/events",
    "deployments": "/apis/apps/v1/namespaces/default/deployments",
    "priorityclasses": "/apis/scheduling.k8s.io/v1/priorityclasses",
}
_PATIENCE_SECONDS = 60


class DemoNode(NamedTuple):
    zone: str
    name: str
    cpus: int


class DemoPod(NamedTuple):
    name: str
    app: str
    node: str
    cpus: int
    phase: str
    why_pending: str


class DemoCluster:
    def __init__(self, client: Client, check_processes: Callable[[], None]) -> None:
        self._client = client
        self._check_processes = check_processes

    def create(self, resource: str, body: Json) -> None:
        self._client.request("POST", _PATHS[resource], body)

    def nodes(self) -> list[DemoNode]:
        nodes = map(parse_node, map(_encode, self._list("nodes")))
        return sorted(
            DemoNode(node.labels[ZONE_LABEL], node.name, node.allocatable[CPU] // 1000)
            for node in nodes
        )

    def pods(self, app: str | None = None) -> list[DemoPod]:
        return [pod for pod in map(_summary, self._list("pods")) if app in (None, pod.app)]

    def pods_with_event(self, reason: str) -> set[str]:
        events = self._list("events")
        return {event["involvedObject"]["name"] for event in events if event["reason"] == reason}

    def wait_until_running(self, app: str, count: int) -> list[DemoPod]:
        def running() -> list[DemoPod]:
            pods = self.pods(app)
            return pods if [pod.phase for pod in pods] == ["Running"] * count else []

        return self.wait_for(f"{count} of {app} to run", running)

    def wait_for(self, description: str, read: Callable[[], T]) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (value := read()):
            self._check_processes()
            if time.monotonic() > deadline:
                stuck = next((pod for pod in self.pods() if pod.phase != "Running"), None)
                detail = f"; {stuck.name} is {stuck.phase} {stuck.why_pending}" if stuck else ""
                raise BerthError(f"the demo gave up waiting for {description}{detail}".rstrip())
            time.sleep(0.1)
        return value

    def _list(self, resource: str) -> list[Json]:
        items: list[Json] = self._client.request("GET", _PATHS[resource])["items"]
        return items


def _summary(body: Json) -> DemoPod:
    pod = parse_pod(_encode(body))
    return DemoPod(
        name=pod.name,
        app=pod.labels["app"],
        node=pod.node_name,
        cpus=pod.requests.amount(CPU) // 1000,
        phase=body["status"]["phase"],
        why_pending=pod.unscheduled.message if pod.unscheduled else "",
    )


def _encode(body: Json) -> bytes:
    return json.dumps(body).encode()
