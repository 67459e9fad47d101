"""The answer for a federated Job. It needs only the hub, where its record has the reasons."""

from scheduler.analysis.explain.answers import Explanation, Refusal, State
from scheduler.analysis.explain.owners import condition_of
from scheduler.analysis.federation.copies import why_paused
from scheduler.analysis.leases import read_at, read_lease
from scheduler.analysis.workloads.federated import is_federated
from scheduler.model.federation.lease import LEASE
from scheduler.model.federation.record import Record, read_record
from scheduler.model.federation.wishes import MANAGER
from scheduler.model.snapshot import Document, Snapshot, decode, dig


def explain_federated(snapshot: Snapshot, key: str, job: Document) -> Explanation:
    subject = f"job {key}"
    try:
        record = _record_of(job)
    except ValueError as error:
        return Explanation(subject, "unknown", [f"It is federated, and {error}."])
    member = record.member or None if record else None
    if ending := _ending(job, f" on the cluster {member}" if member else ""):
        return Explanation(subject, "absent", [ending], member=member)
    state, verdict = _progress(job, record)
    absence, doubt = _on_the_leader(snapshot)
    if absence:
        stale = " What follows is its last word." if record else ""
        verdict.insert(0, f"No `berth federate` is running: {absence}.{stale}")
    reasons = record.reasons if record and state == "blocked" else {}
    refusals = [Refusal(name, reasons[name]) for name in sorted(reasons)]
    caveats = [doubt] if doubt else []
    return Explanation(subject, state, verdict, caveats=caveats, member=member, refusals=refusals)


def waiting_jobs(snapshot: Snapshot, namespace: str | None) -> list[str]:
    """The keys of those that want a member and have none, the oldest first."""
    found = []
    for key, json in snapshot.of("Job").items():
        if namespace in (None, key.partition("/")[0]) and MANAGER.encode() in bytes(json):
            job = decode(json)
            if is_federated(job) and _waits(job):
                found.append((str(dig(job, "metadata", "creationTimestamp")), key))
    return [key for _, key in sorted(found)]


def _waits(job: Document) -> bool:
    try:
        return not _ending(job, "") and _progress(job, _record_of(job))[0] == "blocked"
    except ValueError:
        return True


def _record_of(job: Document) -> Record | None:
    annotations = dig(job, "metadata", "annotations")
    uid = str(dig(job, "metadata", "uid"))
    return read_record(annotations, uid) if isinstance(annotations, dict) else None


def _ending(job: Document, where: str) -> str:
    if dig(job, "metadata", "deletionTimestamp"):
        return ""
    if failed := condition_of(job, "Failed"):
        return f'It has failed{where}: "{failed.get("message")}".'
    return f"It has completed{where}." if condition_of(job, "Complete") else ""


def _progress(job: Document, record: Record | None) -> tuple[State, list[str]]:
    member = record.member if record else ""
    problem = [f"It is held up: {record.problem}."] if record and record.problem else []
    if dig(job, "metadata", "deletionTimestamp"):
        where = f"the cluster {member}" if member else "any member"
        return "absent", [f"It is being deleted, and goes once {where} has no copy.", *problem]
    if why := why_paused(job):
        effect = f"its copy on the cluster {member} has no pods" if member else "it is sent nowhere"
        return "absent", [f"{why.capitalize()}, so {effect}."]
    if record is None:
        return "blocked", ["It is federated, and no member has been tried for it yet."]
    if not member:
        return "blocked", ["It waits for a member cluster.", *problem]
    if record.withdrawing:
        leaving = f"It is being taken back from the cluster {member}: {record.withdrawing}."
        return "blocked", [leaving, *problem]
    if dig(job, "status", "ready"):
        return "placed", [f"It runs on the cluster {member}.", *problem]
    if record.started:
        return "placed", [f"It is on the cluster {member}, and has no ready pod there.", *problem]
    return "placed", [f"It is sent to the cluster {member}, and has not started there.", *problem]


def _on_the_leader(snapshot: Snapshot) -> tuple[str, str]:
    """The evidence that there is none, or else why that cannot be told."""
    leases = [each for key, json in snapshot.of("Lease").items() if (each := read_lease(key, json))]
    own, when = [each for each in leases if each.name == LEASE], read_at(leases, snapshot.taken_at)
    if any(each.is_live(when.likely) for each in own):
        return "", ""
    if why := not own and snapshot.why_unknown("Lease"):
        return "", f"Whether `berth federate` runs is not known without the Leases: {why}."
    if not own:
        return f"there is no Lease {LEASE}", ""
    latest = max(own, key=lambda each: each.surely_over)
    evidence = latest.evidence(when.likely)
    if when.likely > latest.surely_over:
        return evidence, ""
    return "", f"`berth federate` may have stopped: {evidence}."
