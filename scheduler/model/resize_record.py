"""What is remembered on a resized pod, so that it outlasts a leader.

Whoever may edit the pod may edit this too, so no value in it lifts a bound.
"""

from typing import Annotated

import msgspec

from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import Quantities
from scheduler.model.sizes import sizes_of
from scheduler.model.wire import Wire

ANNOTATION = "berth.dev/resize-record"

_Amount = Annotated[int, msgspec.Meta(ge=0, le=MAX_AMOUNT)]  # also holds seconds since 1970


class Kill(Wire, frozen=True):
    at: _Amount
    memory: _Amount  # what was not enough


class Record(Wire, frozen=True, omit_defaults=True):
    uid: str  # a copy of the pod's manifest has the annotation too
    original: dict[str, dict[str, Quantities]]  # each container's `resources`
    resized_at: _Amount = 0
    infeasible_at: _Amount = 0
    failed_at: _Amount = 0
    oom_kills: dict[str, Kill] = {}  # noqa: RUF012 (msgspec copies it)


def read_record(text: str | None, uid: str) -> Record | None:
    """None unless it is this pod's. Raises a ValueError if it cannot be read."""
    if text is None:
        return None
    try:
        record = msgspec.json.decode(text, type=Record)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for resources in record.original.values():
        sizes_of(resources)
    return record if record.uid == uid else None


def latest_kill(record: Record | None, container: str, seen: Kill | None) -> Kill | None:
    """`seen` is from the pod's status, so its memory is today's, which a rescue may have raised."""
    recorded = record.oom_kills.get(container) if record else None
    return recorded if recorded and (seen is None or seen.at <= recorded.at) else seen
