"""The fields of a PodGroup's status that Berth writes, in either API."""

import msgspec

from scheduler.model.wire import Wire


class GroupCondition(Wire, frozen=True, omit_defaults=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None
    transition_id: str = msgspec.field(default="", name="transitionID")


class GroupStatus(Wire, frozen=True):
    phase: str = ""
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    occupied_by: str = ""  # this and the next are coscheduling's
    schedule_start_time: str | None = None
    conditions: tuple[GroupCondition, ...] | None = None  # Volcano's


NO_STATUS = GroupStatus()

_decode = msgspec.json.Decoder(GroupStatus | None).decode


def parse_status(json: msgspec.Raw) -> GroupStatus:
    """One that cannot be read is no reason to hold a gang."""
    try:
        return _decode(json) or NO_STATUS
    except ValueError:
        return NO_STATUS
