"""How a hub's Job and a copy stand to each other, by the Job's record."""

from scheduler.analysis.federation.copies import ATTEMPT, annotations_in, makes_pods_of, was_let_run
from scheduler.analysis.federation.mirroring import is_finished, status_of
from scheduler.model.federation.record import FINALIZER, RECORD, Record, read_record
from scheduler.model.snapshot import Document


def record_in(job: Document) -> Record | None:
    """One that cannot be read is as good as none."""
    try:
        return read_record(annotations_in(job), job["metadata"]["uid"])
    except ValueError:
        return None


def has_finalizer(job: Document) -> bool:
    return FINALIZER in (job["metadata"].get("finalizers") or ())


def is_stripped(job: Document, *, was_sent: bool) -> bool:
    """The Job has no record, but may have had one, as after `kubectl replace`."""
    annotations = annotations_in(job)
    try:
        if read_record(annotations, job["metadata"]["uid"]):
            return False
    except ValueError:
        return True
    was_marked = has_finalizer(job) and RECORD not in annotations  # else it is another Job's
    return was_sent or was_marked or "startTime" in status_of(job)


def is_recorded(copy: Document, record: Record) -> bool:
    if record.copy_uid:
        return bool(copy["metadata"]["uid"] == record.copy_uid)
    return annotations_in(copy).get(ATTEMPT) == record.attempt


def is_named(found: Document, job: Document) -> bool:
    """It is the Job's copy, whatever has become of its marks.

    The template is asked too, lest an edited record lay claim to a stranger's Job.
    """
    record = record_in(job)
    if record is None or record.copy_uid != found["metadata"]["uid"]:
        return False
    return makes_pods_of(found, record.uid)


def is_lost(copy: Document | None, record: Record) -> bool:
    """The recorded copy is gone, if that is what the member has."""
    return bool(record.copy_uid) and not (copy and is_recorded(copy, record))


def is_stray(copy: Document, identity: str, job: Document | None) -> bool:
    """`job` must have been read after `copy`. A copy that its Job would adopt is no stray."""
    if job is None:
        return True
    if (record := record_in(job)) is None:
        return False
    if not record.member:
        return is_finished(job) or not was_let_run(copy)
    return record.identity != identity or not is_recorded(copy, record)
