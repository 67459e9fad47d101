"""When a dump was taken, as far as its objects tell. The wall clock would make answers drift."""

from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from scheduler.model.kind import Json
from scheduler.model.wire import Wire


class _Condition(Wire, frozen=True):
    last_heartbeat_time: str | None = None


class _Status(Wire, frozen=True):
    conditions: tuple[_Condition, ...] | None = None


class _Spec(Wire, frozen=True):
    renew_time: str | None = None


class _Times(Wire, frozen=True):
    """Of a Node, a Lease or an Event."""

    spec: _Spec | None = None
    status: _Status | None = None
    last_timestamp: str | None = None


_decode = msgspec.json.Decoder(_Times).decode


class Clock:
    def __init__(self) -> None:
        self._texts: set[str | None] = set()

    def note(self, kind: str, json: Json, created: str | None) -> None:
        self._texts.add(created)
        if kind in ("Node", "Lease", "Event"):
            times = _decode(json)
            renewed = times.spec.renew_time if times.spec else None
            self._texts.update((times.last_timestamp, renewed))
            conditions = times.status.conditions if times.status else None
            self._texts.update(each.last_heartbeat_time for each in conditions or ())

    def latest(self) -> float:
        latest = 0.0
        for text in filter(None, self._texts):
            with suppress(ValueError, OverflowError):
                latest = max(latest, seconds_of(datetime.fromisoformat(text)))
        return latest


def seconds_of(moment: datetime) -> float:
    """An OverflowError if it could not be written again."""
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
