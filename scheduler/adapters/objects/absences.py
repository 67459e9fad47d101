"""Which kinds a dump seems to have left out. Only those that could change an answer are named."""

from scheduler.model.snapshot import Snapshot

NOT_GIVEN = "none in the files"


def infer_missing(snapshot: Snapshot, listed: set[str]) -> None:
    for kind in ("Node", "Pod", "Lease"):
        if kind not in listed:
            snapshot.missing.setdefault(kind, NOT_GIVEN)
