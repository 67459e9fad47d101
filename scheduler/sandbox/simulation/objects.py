"""Watched objects, kept whole beside what the scheduler's model reads from them."""

import json
from dataclasses import dataclass
from typing import Generic, TypeVar

from scheduler.model import kind
from scheduler.model.node import Node, parse_node
from scheduler.model.pod import Pod, parse_pod
from scheduler.sandbox.client import Json

T = TypeVar("T", Pod, Node)


@dataclass(frozen=True)
class Watched(Generic[T]):
    model: T
    body: Json

    @property
    def key(self) -> str:
        return self.model.key

    @property
    def uid(self) -> str:
        return self.model.uid

    @property
    def version(self) -> str:
        return self.model.version


def read_pod(source: kind.Json) -> Watched[Pod]:
    """The model omits the status, so its requests are those of the spec even during a resize."""
    body = json.loads(bytes(source))
    return Watched(parse_pod(json.dumps(body | {"status": {}}).encode()), body)


def read_node(source: kind.Json) -> Watched[Node]:
    return Watched(parse_node(source), json.loads(bytes(source)))


PODS = kind.Kind("v1", "pods", read_pod)
NODES = kind.Kind("v1", "nodes", read_node)
