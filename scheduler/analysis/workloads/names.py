"""A workload as a user names it on the command line."""

import difflib

from scheduler.analysis.workloads.shapes import WORKLOADS
from scheduler.config.findings import quote, suggest
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import KINDS, Snapshot
from scheduler.model.text import printable

_SHORT = {
    "po": "Pod",
    "deploy": "Deployment",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "cj": "CronJob",
    "rs": "ReplicaSet",
    "rc": "ReplicationController",
}
_SPELLINGS = (
    {kind.lower(): kind for kind in WORKLOADS}
    | {KINDS[kind].plural: kind for kind in WORKLOADS}
    | _SHORT
)
_MAX_LISTED = 3
_MAX_COMPARED = 5000


def find_workload(snapshot: Snapshot, words: list[str], namespace: str) -> tuple[str, str]:
    """The kind and key meant by `web`, `deploy/web` or `deployment web`, as kubectl reads them.

    A bare name is a pod's or else a workload's. Raises a BerthError with near names.
    """
    parts = [part for word in words for part in word.strip().split("/")]
    if len(parts) not in (1, 2) or not all(parts):
        raise BerthError(f"expected NAME, TYPE/NAME or TYPE NAME, not {quote(' '.join(words))}")
    kinds = [_kind(parts[0])] if len(parts) == 2 else list(WORKLOADS)
    name = parts[-1].lower()
    for key in (f"{namespace}/{parts[-1]}", f"{namespace}/{name}"):
        found = [kind for kind in kinds if key in snapshot.of(kind)]
        if len(found) > 1 and found[0] != "Pod":
            choices = " or ".join(f"{kind.lower()}/{name}" for kind in found)
            raise BerthError(printable(f"several workloads are named {name}; say {choices}"))
        if found:
            return found[0], key
    what = kinds[0] if len(parts) == 2 else "pod or workload"
    sentence = f"there is no {what} {quote(parts[-1])} in the namespace {namespace}"
    raise BerthError(printable("; ".join([sentence, *_hints(snapshot, kinds, namespace, name)])))


def _kind(word: str) -> str:
    spelling, _, suffix = word.lower().partition(".")
    kind = _SPELLINGS.get(spelling)
    if kind is None or suffix not in ("", "v1", KINDS[kind].group, f"v1.{KINDS[kind].group}"):
        advice = suggest(spelling, [kind.lower() for kind in WORKLOADS])
        raise BerthError(f"{quote(word)} is not a type of workload that Berth knows; {advice}")
    return kind


def _hints(snapshot: Snapshot, kinds: list[str], namespace: str, name: str) -> list[str]:
    hints = []
    elsewhere = sorted(
        {key.partition("/")[0] for k in kinds for key in snapshot.of(k) if key.endswith(f"/{name}")}
    )
    if elsewhere:
        more = " and others" if len(elsewhere) > _MAX_LISTED else ""
        listed = ", ".join(elsewhere[:_MAX_LISTED])
        hints.append(f"there is one in {listed}{more} (add -n {elsewhere[0]})")
    if near := _near(snapshot, kinds, namespace, name):
        hints.append(f"did you mean {' or '.join(near)}?")
    if unread := [KINDS[kind].plural for kind in kinds if kind in snapshot.missing]:
        why = next(snapshot.missing[kind] for kind in kinds if kind in snapshot.missing)
        hints.insert(0, f"{', '.join(unread)} are missing ({why})")
    return hints


def _near(snapshot: Snapshot, kinds: list[str], namespace: str, name: str) -> list[str]:
    if same := [kind for kind in WORKLOADS if f"{namespace}/{name}" in snapshot.of(kind)]:
        return [f"{kind.lower()}/{name}" for kind in same]
    kind_of = {
        key[len(namespace) + 1 :]: kind
        for kind in reversed(kinds)
        for key in snapshot.of(kind)
        if key.startswith(f"{namespace}/")
    }
    # Comparing is slow, so in a large namespace only the likeliest names are.
    letters = set(name)
    likeliest = sorted(kind_of, key=lambda each: len(letters.symmetric_difference(each)))
    near = difflib.get_close_matches(name[:253], likeliest[:_MAX_COMPARED], _MAX_LISTED, 0.7)
    near = near or sorted(each for each in kind_of if each.startswith(name))[:_MAX_LISTED]
    return [f"{kind_of[each].lower()}/{each}" for each in near]
