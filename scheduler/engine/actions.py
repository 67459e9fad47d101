"""What the engine asks for. Every Write must be answered with Done, Refused or Unsure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from scheduler.framework.extenders import Endpoint, Question
from scheduler.framework.reservation import MergePatch
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod

UNSCHEDULABLE, SCHEDULER_ERROR = "Unschedulable", "SchedulerError"
WAITING_FOR_GANG = "WaitingForGang"  # more nodes would not help


@dataclass(frozen=True, slots=True, eq=False)
class Bind:
    """Only if the pod still has this UID and version."""

    pod: Pod
    node: str
    by: Endpoint | None = None  # an extender that is to do it, and is told only the UID
    annotations: Mapping[str, str] | None = None  # that the API server adds to the pod


@dataclass(frozen=True, slots=True, eq=False)
class Fence:
    """Changes the pod if it still has this version, so that a bind under way can never land."""

    pod: Pod


@dataclass(frozen=True, slots=True, eq=False)
class Report:
    """Sets `PodScheduled=False` and the nomination, if the pod still has this version."""

    pod: Pod
    reason: str
    message: str
    nominated_node: str


@dataclass(frozen=True, slots=True, eq=False)
class Evict:
    """Marks the pod as preempted and deletes it gracefully, if it still has this UID."""

    pod: Pod
    preemptor: Pod
    node: str
    why: str = ""  # for a pod that is released, which stands as its own preemptor


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """Changes an object other than a pod, if it still has this version."""

    kind: Kind[Any]
    key: str
    version: str
    change: MergePatch


@dataclass(frozen=True, slots=True)
class Announce:
    """A Kubernetes Event. It gets no answer."""

    pod: Pod
    reason: Literal[
        "Scheduled",
        "FailedScheduling",
        "Preempted",
        "Released",
        "QueueDeleted",
        "LocalityHintIgnored",
    ]
    note: str
    related: Pod | None = None


Write = Bind | Fence | Report | Evict | Patch | Question
Action = Write | Announce
