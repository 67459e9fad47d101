"""What is stored on a hub's Job, so that it outlasts a leader.

The Job's owner may edit or strip it, so nothing in it grants anything.
"""

from collections.abc import Mapping
from typing import Annotated

import msgspec

from scheduler.model.wire import Wire

RECORD = "berth.dev/federation-record"
CLUSTER = "berth.dev/cluster"  # the member's name, for people; it is never read back
FINALIZER = "berth.dev/federation"
VERSION = 1
MAX_REASONS = 100
MAX_REASON_LENGTH = 500

_Time = Annotated[float, msgspec.Meta(ge=0, le=2**40)]  # seconds since 1970


class NewerRecord(ValueError):
    """A later release wrote it."""


class _Header(Wire, frozen=True):
    version: int
    uid: str  # the Job's: a copy of its manifest has the annotation too


class Record(_Header, frozen=True, omit_defaults=True):
    member: str = ""  # none while the Job waits
    identity: str = ""  # which cluster that was
    attempt: str = ""  # names this choice; its copy carries it
    copy_uid: str = ""  # only this copy is ever unsuspended
    since: _Time = 0  # when the start timeout began; 0 while the Job is paused
    started: bool = False
    withdrawing: str = ""  # why the copy is being taken back
    problem: str = ""  # why it waits, if that is no one member's doing
    reasons: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it); why it waits, by member


def read_record(annotations: Mapping[str, str], uid: str) -> Record | None:
    """None unless it is this Job's. Raises a ValueError that names the annotation."""
    if (text := annotations.get(RECORD)) is None:
        return None
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.uid != uid:
            return None
        if header.version == VERSION:
            return msgspec.json.decode(text, type=Record)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its annotation {RECORD} cannot be read: {error}") from None
    raise NewerRecord(f"its annotation {RECORD} is from another release of Berth")


def waiting_record(uid: str, reasons: Mapping[str, str], problem: str = "") -> Record:
    """Annotations have 256 KiB between them, so the reasons are cut short."""
    kept = {name: reasons[name][:MAX_REASON_LENGTH] for name in sorted(reasons)[:MAX_REASONS]}
    return Record(VERSION, uid, problem=problem[:MAX_REASON_LENGTH], reasons=kept)


def annotations_of(record: Record) -> dict[str, str | None]:
    """For a merge patch."""
    return {RECORD: msgspec.json.encode(record).decode(), CLUSTER: record.member or None}
