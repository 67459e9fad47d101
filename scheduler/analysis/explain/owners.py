"""Why a workload has fewer pods than it should."""

from collections.abc import Iterator

from scheduler.analysis.explain.answers import Stalled
from scheduler.analysis.explain.events import Events
from scheduler.analysis.workloads import controllers_of
from scheduler.analysis.workloads.identity import controller_of
from scheduler.model.snapshot import Document, Snapshot, dig

# What each kind's status calls the pods that it has.
_PRESENT = {"DaemonSet": ("currentNumberScheduled",), "Job": ("active", "succeeded")}


def troubles(snapshot: Snapshot, events: Events, kind: str, key: str) -> Iterator[str]:
    document = snapshot.get(kind, key) or {}
    if dig(document, "spec", "suspend"):
        yield "It is suspended, so it creates no pods."
    elif dig(document, "spec", "paused"):
        yield "Its rollout is paused, so it creates no pods from a new template."
    if dig(document, "spec", "replicas") == 0:
        yield "It is scaled to 0 replicas."
    if failed := condition_of(document, "Failed"):
        yield f'It has failed, and creates no more pods: "{failed.get("message")}".'
    elif condition_of(document, "Complete"):
        yield "It has completed."
    elif refusal := _refusal(snapshot, events, kind, key):
        yield f"It cannot create pods: {refusal}."


def stalled(snapshot: Snapshot, namespace: str | None) -> list[Stalled]:
    """The workloads that are refused when they create a pod."""
    events, found = Events(snapshot), set[tuple[str, str]]()
    suspects = events.subjects("FailedCreate") + [
        (kind, key)
        for kind in ("ReplicaSet", "ReplicationController")
        for key, json in snapshot.of(kind).items()
        if b'"ReplicaFailure"' in bytes(json)
    ]
    for kind, key in suspects:
        if namespace in (None, key.partition("/")[0]) and (document := snapshot.get(kind, key)):
            owner_kind, owner_name = controller_of(document) or ("", "")
            owner = owner_kind, f"{key.partition('/')[0]}/{owner_name}"
            found.add(owner if owner_kind == "Deployment" else (kind, key))
    refusals = {each: _refusal(snapshot, events, *each) for each in sorted(found)}
    return [
        Stalled(f"{kind.lower()} {key}", f"cannot create pods: {refusal}")
        for (kind, key), refusal in refusals.items()
        if refusal
    ]


def _refusal(snapshot: Snapshot, events: Events, kind: str, key: str) -> str:
    namespace, _, name = key.partition("/")
    for owner_kind, owner_name in sorted({(kind, name), *controllers_of(snapshot, kind, key)}):
        owner_key = f"{namespace}/{owner_name}"
        owner = snapshot.get(owner_kind, owner_key) or {}
        if failure := condition_of(owner, "ReplicaFailure"):
            return f'"{failure.get("message")}"'
        # An event outlives its cause by an hour.
        if owner and owner_kind != "ReplicaSet" and _lacks_pods(owner_kind, owner):
            uid = dig(owner, "metadata", "uid")
            for said in events.about(owner_kind, owner_key, uid, ("FailedCreate",)):
                return said.quoted(snapshot.taken_at)
    return ""


def _lacks_pods(kind: str, document: Document) -> bool:
    def number(*path: str, default: int = 0) -> int:
        value = dig(document, *path)
        return value if isinstance(value, int) else default

    present = sum(number("status", field) for field in _PRESENT.get(kind, ("replicas",)))
    if kind == "DaemonSet":
        return present < number("status", "desiredNumberScheduled", default=1)
    if kind == "Job":
        at_once = number("spec", "parallelism", default=1)
        completions = number("spec", "completions", default=at_once)
        return number("status", "active") < at_once and present < completions
    return present < number("spec", "replicas", default=1)


def condition_of(document: Document, wanted: str) -> Document | None:
    conditions = dig(document, "status", "conditions")
    for each in conditions if isinstance(conditions, list) else ():
        if (dig(each, "type"), dig(each, "status")) == (wanted, "True"):
            return dict(each)
    return None
