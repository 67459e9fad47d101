"""What is remembered of one Job. A new leader starts without it, and is as safe."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler.analysis.federation.copies import is_leaving
from scheduler.analysis.federation.site import Site
from scheduler.analysis.federation.steps import Place, Wait
from scheduler.model.federation.record import Record
from scheduler.model.snapshot import Document

_EVENTS_REMEMBERED = 20
_FIRST_SHUN_SECONDS = 10.0
_LONGEST_SHUN_SECONDS = 300.0


class Shun(NamedTuple):
    why: str
    until: float
    seconds: float


@dataclass(slots=True, eq=False, weakref_slot=True)
class Case:
    job: Document
    wait: Wait | None = None  # set while it is in line
    choice: Place | None = None
    claim: Record | None = None  # the choice as it was recorded, until the next record
    room: Site | None = None  # where it is expected
    size: int | None = None  # how many pods that room was found for
    was_sent: bool = False
    is_gone: bool = False
    is_steady: bool = False  # time alone brings it no step
    read_at: float = 0.0
    idle_at: float = -math.inf  # when its copy was last seen not to have started
    orphaned_at: float | None = None  # when its member was first missed
    shuns: dict[str, Shun] = field(default_factory=dict)  # by member; lapsed ones stay
    told: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=_EVENTS_REMEMBERED))

    @property
    def uid(self) -> str:
        return str(self.job["metadata"]["uid"])

    def update(self, job: Document) -> None:
        """The watch lags behind the replies to writes. Safety does not rest on this order."""
        old, new = (each["metadata"]["resourceVersion"] for each in (self.job, job))
        if (len(new), new) > (len(old), old) or is_leaving(job) > is_leaving(self.job):
            self.job = job

    def shuns_at(self, now: float) -> dict[str, str]:
        return {name: each.why for name, each in self.shuns.items() if each.until > now}

    def shun(self, member: str, why: str, now: float) -> None:
        """For twice as long each time."""
        last = self.shuns.get(member)
        seconds = min(2 * last.seconds, _LONGEST_SHUN_SECONDS) if last else _FIRST_SHUN_SECONDS
        self.shuns[member] = Shun(why, now + seconds, seconds)
