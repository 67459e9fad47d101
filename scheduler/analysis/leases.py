"""What a Lease says of a scheduler."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

from scheduler.config.election import UPSTREAM_LEASE, default_lease_name
from scheduler.config.publication import Publication, read_publication
from scheduler.config.schema import DEFAULT_SCHEDULER
from scheduler.model.annotations import PUBLISHED_CONFIGURATION
from scheduler.model.kind import Json
from scheduler.model.wire import Wire

_SYSTEM_NAMESPACE = UPSTREAM_LEASE[0]
_SLACK_SECONDS = 5.0  # for clocks that differ, and for a standby to take over
_DOUBT_SECONDS = 30.0  # a holder whose clock is this slow is not yet taken for dead
_UNITS = (("days", 86400), ("h", 3600), ("min", 60))


class _Metadata(Wire, frozen=True):
    creation_timestamp: datetime | None = None
    annotations: dict[str, object] | None = None


class _Spec(Wire, frozen=True):
    holder_identity: str | None = None
    renew_time: datetime | None = None
    lease_duration_seconds: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = None


class _Lease(Wire, frozen=True):
    metadata: _Metadata
    spec: _Spec = _Spec()


_decode = msgspec.json.Decoder(_Lease).decode


@dataclass(frozen=True)
class LeaseRecord:
    key: str
    holder: str
    created: float
    renewed: float | None
    duration: int
    publication: Publication | None
    is_garbled: bool  # it has the annotation, and no publication could be read from that

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def is_in_system(self) -> bool:
        return self.key.partition("/")[0] == _SYSTEM_NAMESPACE

    @property
    def own_publication(self) -> Publication | None:
        """Unless an earlier holder left it there."""
        published = self.publication
        return published if published and self.holder in ("", published.holder) else None

    def is_named_for(self, scheduler: str) -> bool:
        if self.is_in_system and self.name == default_lease_name([scheduler]):
            return True
        return self.name == scheduler != DEFAULT_SCHEDULER

    def speaks_for(self, scheduler: str) -> bool:
        if self.publication and scheduler in self.publication.scheduler_names:
            return True
        return self.own_publication is None and self.is_named_for(scheduler)

    def is_live(self, now: float) -> bool:
        if not self.holder or self.renewed is None:
            return False
        return now <= self.renewed + self.duration + _SLACK_SECONDS

    @property
    def surely_over(self) -> float:
        """After this, neither a slow clock nor a change of leader explains the silence."""
        if self.renewed is None:
            return -math.inf
        return self.renewed + (self.duration + _DOUBT_SECONDS if self.holder else _SLACK_SECONDS)

    def evidence(self, now: float) -> str:
        if self.renewed is None:
            return f"Lease {self.key} was never renewed"
        verb = "renewed" if self.holder else "released"
        return f"Lease {self.key} was {verb} {_span(max(0, now - self.renewed))} ago"


class ReadAt(NamedTuple):
    """When the Leases were read, which may be well before the rest: they tell it themselves."""

    earliest: float
    likely: float


def read_at(leases: Collection[LeaseRecord], taken_at: float) -> ReadAt:
    newest = min(taken_at, max((each.renewed or 0.0 for each in leases), default=0.0))
    # One Lease alone would vouch for itself, however long ago it was renewed.
    is_shared = sum(each.is_live(newest) for each in leases) > 1
    return ReadAt(newest, newest if is_shared else taken_at)


def read_lease(key: str, json: Json) -> LeaseRecord | None:
    try:
        lease = _decode(json)
        created, renewed = lease.metadata.creation_timestamp, lease.spec.renew_time
        created_at = created.timestamp() if created else math.inf
        renewed_at = renewed.timestamp() if renewed else None
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError):
        return None
    text = (lease.metadata.annotations or {}).get(PUBLISHED_CONFIGURATION)
    publication = read_publication(text) if isinstance(text, str) else None
    return LeaseRecord(
        key=key,
        holder=lease.spec.holder_identity or "",
        created=created_at,
        renewed=renewed_at,
        duration=lease.spec.lease_duration_seconds or 0,
        publication=publication,
        is_garbled=text is not None and publication is None,
    )


def _span(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{int(seconds // size):,} {unit}"
