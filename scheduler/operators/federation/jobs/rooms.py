"""A Job that is on its way counts against its member, until its pods do."""

from scheduler.analysis.federation.copies import is_leaving, why_paused
from scheduler.analysis.federation.mirroring import is_finished, status_of
from scheduler.analysis.federation.site import Site
from scheduler.analysis.federation.standing import record_in
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.surveying import Surveyor


def keep_room(case: Case, surveyor: Surveyor, now: float) -> bool:
    """True if room was given up."""
    size = min(case.job["spec"].get(name, 2**31) for name in ("parallelism", "completions"))
    is_resized, case.size = case.size not in (None, size), size
    if is_resized:  # its trial no longer holds, so a Job that has no copy yet goes back in line
        case.choice = case.claim = None
    site = case.room if case.choice and not case.is_gone else _awaiting(case, size, surveyor, now)
    if site is case.room and not is_resized:
        return False
    freed, case.room = case.room, site
    if freed:
        freed.forget(case.uid)
    if site:  # after a restart, a pause or a change of size
        site.expect(case.uid, site.rehearse(case.job).seats)
    return freed is not None


def _awaiting(case: Case, size: int, surveyor: Surveyor, now: float) -> Site | None:
    job, record = case.job, record_in(case.job)
    link = surveyor.link_of(record)
    if record is None or link is None or not link.is_current or case.is_gone:
        return None
    if is_leaving(job) or is_finished(job) or why_paused(job):
        return None
    if not record.started:
        return link.site
    # The first pod has a node. Its fellows keep their seats for a while.
    status, site = status_of(job), case.room
    is_seated = link.site.bound(case.uid) >= size or status.get("succeeded")
    return None if is_seated or now - record.since > surveyor.start_timeout else site
