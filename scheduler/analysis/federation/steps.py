"""What is known of one federated Job, and what can be done about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.model.federation.record import Record
from scheduler.model.snapshot import Document


class Place(NamedTuple):
    member: str
    identity: str


@dataclass(frozen=True, slots=True)
class Situation:
    job: Document
    now: float
    start_timeout: float  # unless the Job names its own
    choice: Place | None = None  # made, and not yet recorded
    was_sent: bool = False  # as far as this process remembers
    is_claimed: bool = False  # this process chose the member in the record
    hub: str = ""  # its identity
    # Of the member in the record:
    silent_seconds: float | None = None  # None while it answers
    is_registered: bool = True
    barred: str = ""  # why it may not have the Job
    admits: bool = True  # the Job's namespace
    copy: Document | None = None
    bound: int = 0  # the copy's pods that have a node
    has_orphans: bool = False  # the copy is gone, and has left pods that are not finished
    was_idle: bool = False  # the copy was seen a moment ago, and had not started
    # Of the others:
    elsewhere: Sequence[tuple[Place, Document]] = ()
    unheard: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Tell:
    """An event on the hub's Job."""

    reason: str
    note: str


@dataclass(frozen=True, slots=True)
class Wait:
    """For a member to be chosen; with a `problem`, for that to pass."""

    problem: str = ""


@dataclass(frozen=True, slots=True)
class Claim:
    """Checks the member for what the Job needs, and stores the record."""

    record: Record


@dataclass(frozen=True, slots=True)
class Store:
    record: Record
    event: Tell | None = None


@dataclass(frozen=True, slots=True)
class Vacate:
    """Clears the record, and shuns its member. No copy there can run, or the Job may move."""

    reason: str  # of the event
    why: str


@dataclass(frozen=True, slots=True)
class Create:
    attempt: str


@dataclass(frozen=True, slots=True)
class Amend:
    spec: Document


@dataclass(frozen=True, slots=True)
class Mark:
    """Restores the copy's labels and annotations."""

    metadata: Document


@dataclass(frozen=True, slots=True)
class Delete:
    only_if_idle: bool


@dataclass(frozen=True, slots=True)
class Mirror:
    status: Document
    event: Tell | None = None


@dataclass(frozen=True, slots=True)
class LetGo:
    """Removes the finalizer."""

    event: Tell | None = None


Step = Tell | Wait | Claim | Store | Vacate | Create | Amend | Mark | Delete | Mirror | LetGo
