"""What a PodGroup's status should say, going by its members as the watch shows them."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from msgspec.structs import replace

from scheduler.engine.actions import SCHEDULER_ERROR, UNSCHEDULABLE
from scheduler.model.gangs.group_status import GroupCondition, GroupStatus
from scheduler.model.gangs.membership import Api
from scheduler.model.gangs.pod_group import PodGroup
from scheduler.model.pod import Pod
from scheduler.model.pod_wire import Condition
from scheduler.model.timestamps import timestamp
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Roster

_SCHEDULED = "Scheduled"


class _Stage(Enum):
    WAITING = auto()
    PARTLY_BOUND = auto()  # and the rest has been refused
    BOUND = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()


_PHASES = {
    Api.COSCHEDULING.value: dict(
        zip(
            _Stage,
            ("Pending", "Unknown", "Scheduling", "Running", "Finished", "Failed"),
            strict=True,
        )
    ),
    Api.VOLCANO.value: dict(
        zip(
            _Stage,
            ("Inqueue", "Unknown", "Running", "Running", "Completed", "Completed"),
            strict=True,
        )
    ),
}
_ENDED = ("Finished", "Failed", "Completed")


def members_of(roster: Roster) -> Iterator[Pod]:
    for part in (roster.waiting, roster.gated, roster.bound, roster.succeeded, roster.failed):
        yield from part.by_key.values()


def status_for(
    group: PodGroup, roster: Roster, last: GroupStatus, cluster: Cluster, now: float
) -> GroupStatus:
    """It equals `last` if nothing has changed, whatever the time."""
    if not roster and last.phase in _ENDED:
        return last
    running = sum(pod.running for pod in roster.bound.by_key.values())
    refusal = _refusal(roster, cluster)
    stage = _stage(group, roster, running, is_refused=refusal is not None, last=last)
    status = replace(
        last,
        # Volcano's Job controller makes no pods for a group that is Pending.
        phase=(last.phase or "Pending") if group.problem else _PHASES[roster.key.api][stage],
        running=running,
        succeeded=len(roster.succeeded),
        failed=len(roster.failed),
    )
    time = timestamp(now)
    if roster.key.api == Api.VOLCANO.value:
        return _with_condition(status, _condition(group, stage, refusal), time)
    owners = (f"{pod.namespace}/{pod.owner.name}" for pod in members_of(roster) if pod.owner)
    return replace(
        status,
        occupied_by=last.occupied_by or min(owners, default=""),
        schedule_start_time=last.schedule_start_time or time,
    )


def as_patch(status: GroupStatus, api: str) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "phase": status.phase,
        "running": status.running,
        "succeeded": status.succeeded,
        "failed": status.failed,
    }
    if api == Api.VOLCANO.value:
        fields["conditions"] = status.conditions
    else:
        fields["occupiedBy"] = status.occupied_by or None
        fields["scheduleStartTime"] = status.schedule_start_time
    return {"status": fields}


def _refusal(roster: Roster, cluster: Cluster) -> Condition | None:
    """A bind under way makes a condition stale, unless that says that binds fail."""
    for key, pod in roster.waiting.by_key.items():
        shown = pod.unscheduled
        if shown and (shown.reason == SCHEDULER_ERROR or key not in cluster.pods.by_key):
            return shown
    return None


def _stage(
    group: PodGroup, roster: Roster, running: int, *, is_refused: bool, last: GroupStatus
) -> _Stage:
    """Volcano may restart a job whose group is Unknown, so binds under way must not look so."""
    done = len(roster.succeeded)
    if roster and not (roster.waiting or roster.gated or roster.bound):
        has_run = len(roster.failed) + done >= group.minimum or last.phase in ("Running", *_ENDED)
        if has_run:
            return _Stage.FAILED if roster.failed and done < group.minimum else _Stage.SUCCEEDED
    if not roster.bound:
        return _Stage.WAITING
    if len(roster.bound) + done >= group.minimum:
        return _Stage.RUNNING if running + done >= group.minimum else _Stage.BOUND
    if is_refused:
        return _Stage.PARTLY_BOUND
    return _Stage.RUNNING if last.phase == "Running" else _Stage.WAITING


def _condition(group: PodGroup, stage: _Stage, refusal: Condition | None) -> GroupCondition | None:
    if group.problem:
        return GroupCondition(UNSCHEDULABLE, "True", "InvalidSpec", group.problem)
    if stage not in (_Stage.WAITING, _Stage.PARTLY_BOUND):
        return GroupCondition(_SCHEDULED, "True", _SCHEDULED)
    if refusal is None:
        return None
    reason = "NotEnoughResources" if refusal.reason == UNSCHEDULABLE else refusal.reason
    return GroupCondition(UNSCHEDULABLE, "True", reason, refusal.message)


def _with_condition(status: GroupStatus, new: GroupCondition | None, time: str) -> GroupStatus:
    """It replaces both of a scheduler's types, and leaves any other."""
    every = status.conditions or ()
    kept = [each for each in every if each.type not in (_SCHEDULED, UNSCHEDULABLE)]
    if new is not None:
        since = (old.last_transition_time for old in every if old.type == new.type)
        kept.append(replace(new, last_transition_time=next(since, None) or time))
    return replace(status, conditions=tuple(kept) or None)
