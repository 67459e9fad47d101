"""What the engine is told: by watches, by plugins' sources, and in answer to its writes."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from scheduler.engine.actions import Write
from scheduler.framework.extenders import Reply
from scheduler.framework.policy import Policy
from scheduler.model.kind import Kind, Object
from scheduler.model.usage import NodeReadings, PodReadings


@dataclass(slots=True)
class Seen:
    kind: Kind[Any]
    object: Object


@dataclass(slots=True)
class Gone:
    kind: Kind[Any]
    object: Object


@dataclass(slots=True)
class Unreadable:
    """The object exists, in a state that could not be decoded."""

    kind: Kind[Any]
    key: str


@dataclass(slots=True)
class Listing:
    """A full list begins. Whatever is not Seen again before Listed has gone."""

    kind: Kind[Any]


@dataclass(slots=True)
class Listed:
    kind: Kind[Any]


@dataclass(slots=True)
class Served:
    """Whether the cluster has this optional kind at all."""

    kind: Kind[Any]
    is_served: bool


@dataclass(slots=True)
class Fault:
    """Why a kind that is not essential cannot be read. Empty once it can."""

    kind: Kind[Any]
    why: str


@dataclass(slots=True)
class Fetched:
    """A plugin's outside data has changed."""

    plugin: Policy
    data: object


@dataclass(slots=True)
class NodesMeasured:
    """A node that it lacks has no reading any more."""

    readings: NodeReadings


@dataclass(slots=True)
class PodsMeasured:
    """Some of the pods."""

    readings: PodReadings
    interval: float


@dataclass(slots=True)
class Done:
    write: Write
    version: str = ""  # of the object after a Report, Fence or Patch
    reply: Reply | None = None  # to a Question


@dataclass(slots=True)
class Refused:
    """The write did not land, and never will."""

    write: Write
    code: int
    message: str


@dataclass(slots=True)
class Unsure:
    """The write may have landed, or may land yet."""

    write: Write
    message: str


Measured = NodesMeasured | PodsMeasured
Answer = Done | Refused | Unsure
Event = Seen | Gone | Unreadable | Listing | Listed | Served | Fault | Fetched | Measured | Answer


def is_conflict(answer: Answer) -> bool:
    """Whether the write was refused because its object has changed or gone, as a watch shows."""
    return isinstance(answer, Refused) and answer.code in (
        HTTPStatus.CONFLICT,
        HTTPStatus.NOT_FOUND,
    )
