"""The status of a hub's Job. The API server holds it to the rules of the Job controller's own."""

from scheduler.analysis.federation.copies import is_suspended
from scheduler.model.snapshot import Document
from scheduler.model.timestamps import timestamp

_PRELUDES = {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}
_COUNTS = ("active", "ready", "terminating", "succeeded", "failed")
_INDEXES = ("completedIndexes", "failedIndexes")


def status_of(job: Document) -> Document:
    return job.get("status") or {}


def is_finished(job: Document) -> bool:
    return any(name in _PRELUDES for name in _true(status_of(job)))


def outcome_of(job: Document) -> str:
    """Complete or Failed, once the Job is bound to end so. It cannot be taken back."""
    held = _true(status_of(job))
    return next((end for end, prelude in _PRELUDES.items() if held.keys() & {end, prelude}), "")


def mirrored(job: Document, theirs: Document, now: float) -> Document:
    """`theirs` is the copy's status. Counts never fall, and the first start stays."""
    old = status_of(job)
    status = {name: theirs[name] for name in (*_COUNTS, *_INDEXES) if name in theirs}
    for name in ("succeeded", "failed"):
        if count := max(old.get(name, 0), theirs.get(name, 0)):
            status[name] = count
    if job["spec"].get("completionMode") == "Indexed" and "succeeded" in status:
        status["succeeded"] = min(status["succeeded"], job["spec"]["completions"])  # it may shrink
    if start := old.get("startTime") or theirs.get("startTime"):
        status["startTime"] = start
    conditions = _by_type(theirs)
    if not is_suspended(job) and "Suspended" not in _true(old):
        conditions.pop("Suspended", None)  # every copy starts out suspended
    conditions = _by_type(old) | conditions
    if end := next((name for name in _PRELUDES if name in _true(theirs)), ""):
        return _ended(status, conditions, end, theirs.get("completionTime") or timestamp(now))
    return status | ({"conditions": list(conditions.values())} if conditions else {})


def without_copy(job: Document, now: float) -> Document:
    """No pod is left, and no member's controller says whether the Job is suspended."""
    old, pauses = status_of(job), is_suspended(job)
    status = {name: value for name, value in old.items() if name not in _COUNTS[:3] or not value}
    if pauses != ("Suspended" in _true(old)):
        word = "suspended" if pauses else "resumed"
        condition = _condition("Suspended", f"Job{word.title()}", f"Job {word}", now)
        conditions = _by_type(old) | {"Suspended": condition | {"status": str(pauses)}}
        status["conditions"] = list(conditions.values())
    return status


def concluded(job: Document, reason: str, message: str, now: float) -> Document:
    """The copy is lost. The Job fails, unless it had already met its criteria for success."""
    end, old = outcome_of(job) or "Failed", status_of(job)
    conditions = _by_type(old)
    cause = _true(old).get(_PRELUDES[end]) or _condition(end, reason, message, now)
    conditions[end] = cause | {"type": end}
    return _ended(old, conditions, end, timestamp(now))


def _ended(status: Document, conditions: dict[str, Document], end: str, at: str) -> Document:
    """An older member leaves out the prelude, and may still count pods."""
    last, prelude = conditions.pop(end), _PRELUDES[end]
    if conditions.get(prelude, {}).get("status") != "True":
        conditions[prelude] = last | {"type": prelude}
    final = {name: value for name, value in status.items() if name not in _COUNTS[:3]}
    final |= {"conditions": [*conditions.values(), last], "ready": 0, "terminating": 0}
    final.setdefault("startTime", at)
    if end == "Complete":
        final["completionTime"] = max(at, final["startTime"])  # two members' clocks may differ
    return final


def _by_type(status: Document) -> dict[str, Document]:
    return {each["type"]: each for each in status.get("conditions") or ()}


def _true(status: Document) -> dict[str, Document]:
    return {name: each for name, each in _by_type(status).items() if each["status"] == "True"}


def _condition(name: str, reason: str, message: str, now: float) -> Document:
    times = dict.fromkeys(("lastProbeTime", "lastTransitionTime"), timestamp(now))
    return {"type": name, "status": "True", "reason": reason, "message": message, **times}
