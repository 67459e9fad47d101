"""The gaps that undo a count of room: nodes or pods that could not be read."""

from dataclasses import replace

from scheduler.analysis.gaps import gaps
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import Snapshot
from scheduler.model.text import printable

_PODS_MISSING = "This answer may be far too hopeful: pods are missing"


def require_nodes(snapshot: Snapshot) -> None:
    if why := snapshot.missing.get("Node"):
        raise BerthError(printable(f"nodes are missing ({why}), and without them nothing is known"))


def with_gaps(snapshot: Snapshot, caveats: list[str]) -> list[str]:
    """Missing pods come before these, and the other gaps after them."""
    others = {kind: why for kind, why in snapshot.missing.items() if kind != "Pod"}
    why = snapshot.missing.get("Pod")
    first = [f"{_PODS_MISSING} ({why}), so their room counts as free."] if why else []
    return [*first, *caveats, *gaps(replace(snapshot, missing=others))]


def split_warning(caveats: list[str]) -> tuple[list[str], list[str]]:
    """What is to stand above an answer, and what below it."""
    count = int(bool(caveats) and caveats[0].startswith(_PODS_MISSING))
    return caveats[:count], caveats[count:]
