"""The next step in the life of a federated Job. At most one copy runs, because:

1. The member is recorded on the hub.
2. The copy is created suspended, so a create that lands late starts nothing.
3. The copy's UID is recorded.
4. Only that copy is unsuspended.
5. The record is cleared only once that copy and its pods are gone, unless the Job may move.

Every write but the create names the version that it was decided from, so a late one is refused.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler.analysis.federation import copies
from scheduler.analysis.federation.copies import ATTEMPT, annotations_in, is_leaving, why_paused
from scheduler.analysis.federation.mirroring import (
    concluded,
    is_finished,
    mirrored,
    outcome_of,
    status_of,
    without_copy,
)
from scheduler.analysis.federation.standing import (
    has_finalizer,
    is_recorded,
    is_stripped,
    record_in,
)
from scheduler.analysis.federation.steps import (
    Amend,
    Claim,
    Create,
    Delete,
    LetGo,
    Mark,
    Mirror,
    Situation,
    Step,
    Store,
    Tell,
    Vacate,
    Wait,
)
from scheduler.model.federation.record import FINALIZER, VERSION, NewerRecord, Record, read_record
from scheduler.model.federation.wishes import MOVE_AFTER, Wishes, parse_wishes
from scheduler.model.snapshot import Document

_NOTICE_SECONDS = 10.0  # a shorter silence is not worth an event


def next_steps(seen: Situation) -> Iterator[Step]:
    """The first is to be taken, and the next only if that one fails. None, if all is well."""
    job, problem = seen.job, ""
    record = record_in(job) or Record(VERSION, job["metadata"]["uid"])
    try:
        wishes = parse_wishes(annotations_in(job))
    except ValueError as error:
        wishes, problem = Wishes(start_timeout=float("inf")), str(error)
    if is_leaving(job):
        yield from _leave(seen, record, wishes)
        return
    if is_finished(job):
        return
    if newer := _newer(job):
        yield Tell("InvalidAnnotation", f"The Job is left alone: {newer}")
        return
    if problem:
        yield Tell("InvalidAnnotation", f"The Job is neither sent nor moved: {problem}")
    if not record.member:
        yield from _unsent(seen, record, problem)
    elif not record.copy_uid:
        yield from _sending(seen, record, wishes)
    elif seen.silent_seconds is not None:
        yield from _unheard(seen, record, wishes)
    elif seen.copy and is_recorded(seen.copy, record):
        yield from _follow(seen, record, wishes, seen.copy)
    else:
        yield _vanished(seen, record, wishes)


def _newer(job: Document) -> str:
    try:
        read_record(annotations_in(job), job["metadata"]["uid"])
    except ValueError as error:
        return str(error) if isinstance(error, NewerRecord) else ""
    return ""


def _unsent(seen: Situation, record: Record, problem: str) -> Iterator[Step]:
    job, stripped = seen.job, is_stripped(seen.job, was_sent=seen.was_sent)
    found = [each for each in seen.elsewhere if stripped or copies.was_let_run(each[1])]
    for place, copy in sorted(found, key=lambda each: not copies.was_let_run(each[1])):
        if not is_leaving(copy):
            attempt, uid = annotations_in(copy).get(ATTEMPT, ""), copy["metadata"]["uid"]
            event = Tell("Adopted", f"Its copy was found on {place.member}")
            yield Store(Record(VERSION, record.uid, *place, attempt, uid), event)
            return
    if found:
        return
    if stripped and seen.unheard:
        members = ", ".join(seen.unheard)
        yield Tell("RecordLost", f"Its record is gone, and it may have a copy on {members}")
        return
    if outcome_of(job):
        yield _conclude(seen, "CopyDeleted", "Its copy is gone")
        return
    if (status := without_copy(job, seen.now)) != status_of(job):
        yield Mirror(status)
    if why := problem or why_paused(job):
        yield Wait(why)
    elif seen.choice:
        attempt = job["metadata"]["resourceVersion"]  # only one write can replace this version
        yield Claim(Record(VERSION, record.uid, *seen.choice, attempt, since=seen.now))
    else:
        yield Wait()


def _sending(seen: Situation, record: Record, wishes: Wishes) -> Iterator[Step]:
    """No copy has been unsuspended for this choice, so it can be given up at any time."""
    member, copy = record.member, seen.copy
    if why_paused(seen.job):
        yield Store(Record(VERSION, record.uid))
    elif not seen.is_registered or seen.barred:
        yield Vacate("NotSent", seen.barred or "it is no longer a member")
    elif _is_overdue(seen, record, wishes) and not (copy and is_recorded(copy, record)):
        yield Vacate("NotSent", "no copy could be made there in time")
    elif seen.silent_seconds is not None:
        if _may_move(seen, wishes):
            yield Vacate("NotSent", "it did not answer")
    elif not (seen.is_claimed or (copy and is_recorded(copy, record))):
        yield Store(Record(VERSION, record.uid))  # back in line: anyone may have written it
    elif any(copies.was_let_run(other) for _, other in seen.elsewhere):
        return  # until it is swept
    elif copy is None:
        yield Create(record.attempt)
    elif is_recorded(copy, record) and not is_leaving(copy):
        sent = replace(record, copy_uid=copy["metadata"]["uid"], since=seen.now)
        yield Store(sent, Tell("Sent", f"Sent to {member}"))


def _follow(seen: Situation, record: Record, wishes: Wishes, copy: Document) -> Iterator[Step]:
    job, has_run = seen.job, copies.has_run(copy) or bool(outcome_of(copy))
    if is_leaving(copy) and outcome_of(copy) != "Complete":
        return  # its controller takes the pods that are deleted with it for failures
    if not copies.has_marks(copy, marks := copies.marks_of(record.uid, seen.hub, record.attempt)):
        yield Mark(marks)
    # A delete may be on its way. It names a version from before the status told of a start.
    if not record.started and (has_run or (seen.bound and not record.withdrawing)):
        yield Store(replace(record, started=True, withdrawing=""))
    if not has_finalizer(job):
        yield Store(record)
    if (status := mirrored(job, status_of(copy), seen.now)) != status_of(job):
        yield Mirror(status)
    is_idle = not (record.started or has_run or seen.bound)
    if record.withdrawing and is_idle:
        yield Delete(only_if_idle=True)
        return
    is_paused = bool(why_paused(job))
    if is_idle and is_paused == bool(record.since):
        yield Store(replace(record, since=0 if is_paused else seen.now))
    if is_idle and not is_paused and _is_overdue(seen, record, wishes):
        timeout = wishes.start_timeout or seen.start_timeout
        yield Store(replace(record, withdrawing=f"no pod had a node after {timeout:g}s"))
    elif not is_finished(copy):
        yield from _amend(seen, record, copy)


def _amend(seen: Situation, record: Record, copy: Document) -> Iterator[Step]:
    wanted = copies.amendment(seen.job, copy)
    if spec := wanted if seen.admits else copies.without_growth(wanted, copy):
        yield Amend(spec)
    if spec != wanted:
        why = f"{record.member} no longer admits the namespace {seen.job['metadata']['namespace']}"
        yield Tell("NotAdmitted", f"Its copy is neither resumed nor enlarged, since {why}")


def _vanished(seen: Situation, record: Record, wishes: Wishes) -> Step:
    if seen.bound and not record.started:
        return Store(replace(record, started=True, withdrawing=""))
    step = _after_loss(seen, record, wishes)
    if seen.has_orphans and isinstance(step, Vacate):
        left = f"Its copy on {record.member} is gone, but pods of it are left there"
        return Tell("PodsLeft", f"{left}. It is not sent elsewhere while they may run")
    return step


def _after_loss(seen: Situation, record: Record, wishes: Wishes) -> Step:
    if record.withdrawing:
        return Vacate("Withdrawn", record.withdrawing)
    if seen.was_idle and not record.started:
        return Vacate("CopyDeleted", "its copy was deleted before it started")
    if wishes.move_after and not outcome_of(seen.job):
        return Vacate("CopyDeleted", f"its copy was deleted, and {MOVE_AFTER} lets it run again")
    ran = "had started" if record.started else "may have started"
    note = f"Its copy on {record.member} was deleted. It {ran}, so it is not run again"
    return _conclude(seen, "CopyDeleted", note)


def _unheard(seen: Situation, record: Record, wishes: Wishes) -> Iterator[Step]:
    what = _absence(seen, record)
    if not _may_move(seen, wishes):
        if _is_noticed(seen) and not wishes.move_after:
            yield Tell("MemberSilent", f"{what}. The Job stays there, since it has no {MOVE_AFTER}")
    elif outcome_of(seen.job):
        yield _conclude(seen, "MemberSilent", what)
    else:
        yield Vacate("Moved", f"it was out of reach for the Job's {MOVE_AFTER}")


def _leave(seen: Situation, record: Record, wishes: Wishes) -> Iterator[Step]:
    """A copy that outlasts the hub's Job is swept when its member answers."""
    if not has_finalizer(seen.job):
        return
    if seen.silent_seconds is None and seen.copy:
        if not is_leaving(seen.copy):
            yield Delete(only_if_idle=False)
    elif seen.silent_seconds is None or not record.copy_uid or is_finished(seen.job):
        yield LetGo()
    elif not seen.is_registered or _may_move(seen, wishes):
        yield LetGo(Tell("CopyLeft", f"{_absence(seen, record)}, so the copy is left there"))
    elif _is_noticed(seen):
        way_out = f"To delete the Job without waiting, remove its finalizer {FINALIZER}"
        yield Tell("MemberSilent", f"{_absence(seen, record)}, and the copy may run. {way_out}")


def _conclude(seen: Situation, reason: str, note: str) -> Step:
    return Mirror(concluded(seen.job, reason, note, seen.now), Tell(reason, note))


def _absence(seen: Situation, record: Record) -> str:
    what = "does not answer" if seen.is_registered else "is no longer a member"
    return f"The cluster {record.member} {what}"


def _is_noticed(seen: Situation) -> bool:
    return not seen.is_registered or (seen.silent_seconds or 0) >= _NOTICE_SECONDS


def _may_move(seen: Situation, wishes: Wishes) -> bool:
    return wishes.move_after is not None and (seen.silent_seconds or 0) >= wishes.move_after


def _is_overdue(seen: Situation, record: Record, wishes: Wishes) -> bool:
    return seen.now - record.since >= (wishes.start_timeout or seen.start_timeout)
