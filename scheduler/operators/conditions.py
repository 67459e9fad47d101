"""The conditions in the status of Berth's own resources."""

from collections.abc import Mapping
from typing import Any

from scheduler.model.timestamps import timestamp

Status = Mapping[str, Any]
State = tuple[str, str, str]  # a condition's status, reason and message


def conditions_of(
    states: Mapping[str, State], generation: int, old: Status, now: float
) -> list[Status]:
    """Those of other types are someone else's, and stay."""
    conditions = {each["type"]: each for each in old.get("conditions", ())}
    for name, (status, reason, message) in states.items():
        before = conditions.get(name, {})
        since = before.get("lastTransitionTime") if before.get("status") == status else None
        conditions[name] = {
            "type": name,
            "status": status,
            "reason": reason,
            "message": message,
            "observedGeneration": generation,
            "lastTransitionTime": since or timestamp(now),
        }
    return list(conditions.values())
