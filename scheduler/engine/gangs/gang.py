"""What the engine remembers of one gang."""

import math
from dataclasses import dataclass, field

from scheduler.engine.pending import Pending
from scheduler.engine.preparing import Fellows
from scheduler.framework.gangs.terms import Terms
from scheduler.model.gangs.membership import GangKey
from scheduler.model.requests import Amounts


@dataclass(eq=False, slots=True)
class Gang:
    key: GangKey
    first_seen: float
    # Out of the queue, until one of them is sent back to have the gang tried again.
    benched: dict[Pending, None] = field(default_factory=dict)
    speaker: Pending | None = None
    not_before: float = -math.inf
    fellows: Fellows | None = None  # of its last start, if they had claims
    frees_from: float = -math.inf  # after a write to give a claim back has failed

    report: tuple[str, str] | None = None  # the reason and message that its members have
    reported_at: float = -math.inf
    is_crowded: bool = False  # that report says how many members fit
    mistake: str = ""  # to be reported once members stop arriving
    mistake_since: float = math.inf

    is_starting: bool = False  # this process has sent binds, and has not seen them all land
    terms: Terms | None = None  # by which it is watched
    ran_with: int = 0  # the minimum that it was last seen to have
    short_since: float = math.inf  # partly bound
    overdue_since: float = math.inf
    released: set[str] | None = None  # while its bound members are being deleted

    owed: Amounts | None = None  # of `minResources`, when room was last set aside
    most_placed: int = 0
    owed_until: float = -math.inf
    owed_stands_until: float = -math.inf
