"""What is to happen to a cluster."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler.analysis.workloads import Workload
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document

MAX_NODES = 50_000  # that a list may hold, or a scenario add


class Arrival(NamedTuple):
    at: float  # seconds after the first
    duration: float | None  # None if it never ends
    name: str
    shape: Pod  # without a name, so that many can share it


class NewNode(NamedTuple):
    model: str
    objects: list[Document]  # the Node, then what comes with it


@dataclass(frozen=True)
class Scenario:
    """In this order. Each step begins when the one before has come to rest."""

    objects: Sequence[Document] = ()
    added: Sequence[NewNode] = ()
    workloads: Sequence[Workload] = ()
    lost: Collection[str] = ()  # names of nodes
    drained: Collection[str] = ()
    trace: Sequence[Arrival] = ()  # in order of arrival
    unserved: Mapping[str, str] = field(default_factory=dict)  # why, by a scheduler's name
