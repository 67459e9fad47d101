"""A workload as a user names it on the command line."""

import difflib
from typing import NamedTuple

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


class _Reading(NamedTuple):
    namespace: str
    kind: str | None
    name: str

    @property
    def kinds(self) -> list[str]:
        return [self.kind] if self.kind else list(WORKLOADS)


def find_workload(snapshot: Snapshot, words: list[str], namespace: str) -> tuple[str, str]:
    """The kind and key meant by `web`, `deploy/web` or `deployment web`, as kubectl reads them.

    So too `shop/web`, `deployment shop/web` and `shop/deploy/web`, which name their namespace.
    A bare name is a pod's or else a workload's. Raises a BerthError with near names.
    """
    parts = [part for word in words for part in word.strip().split("/")]
    if len(parts) not in (1, 2, 3) or not all(parts):
        expected = "NAME, TYPE/NAME, NAMESPACE/NAME or TYPE NAMESPACE/NAME"
        raise BerthError(f"expected {expected}, not {quote(' '.join(words))}")
    readings = _readings(parts, namespace)
    for reading in readings:
        if found := _find(snapshot, reading, namespace):
            return found
    is_untyped = len(parts) > 1 and not any(each.kind for each in readings)
    if is_untyped and (len(parts) == 3 or not _has_namespace(snapshot, parts[0].lower())):
        advice = suggest(parts[0].lower().partition(".")[0], [kind.lower() for kind in WORKLOADS])
        nor = ", nor a namespace" * (len(parts) == 2)
        problem = f"{quote(parts[0])} is not a type of workload that Berth knows{nor}"
        raise BerthError(f"{problem}; {advice}")
    raise BerthError(printable(_why_not_found(snapshot, readings[0])))


def _readings(parts: list[str], namespace: str) -> list[_Reading]:
    """The likeliest first. A namespace may be called `jobs`."""
    *front, name = parts
    if not front:
        return [_Reading(namespace, None, name)]
    if len(front) == 1:
        typed = [_Reading(namespace, kind, name)] if (kind := _kind(front[0])) else []
        return [*typed, _Reading(front[0].lower(), None, name)]
    orders = ((_kind(word), place.lower()) for word, place in (front, front[::-1]))
    return [_Reading(place, kind, name) for kind, place in orders if kind]


def _find(snapshot: Snapshot, reading: _Reading, in_effect: str) -> tuple[str, str] | None:
    name = reading.name.lower()
    for key in (f"{reading.namespace}/{reading.name}", f"{reading.namespace}/{name}"):
        found = [kind for kind in reading.kinds if key in snapshot.of(kind)]
        if len(found) > 1 and found[0] != "Pod":
            rest = f"/{name}" if reading.namespace == in_effect else f" {key}"
            choices = " or ".join(kind.lower() + rest for kind in found)
            raise BerthError(printable(f"several workloads are named {name}; say {choices}"))
        if found:
            return found[0], key
    return None


def _kind(word: str) -> str | None:
    spelling, _, suffix = word.lower().partition(".")
    kind = _SPELLINGS.get(spelling)
    if kind and suffix in ("", "v1", KINDS[kind].group, f"v1.{KINDS[kind].group}"):
        return kind
    return None


def _has_namespace(snapshot: Snapshot, namespace: str) -> bool:
    """A file may have objects in a namespace that it does not list."""
    return namespace in snapshot.of("Namespace") or any(
        key.startswith(f"{namespace}/") for kind in WORKLOADS for key in snapshot.of(kind)
    )


def _why_not_found(snapshot: Snapshot, reading: _Reading) -> str:
    namespace, listed = reading.namespace, snapshot.of("Namespace")
    what = f"{reading.kind or 'pod or workload'} {quote(reading.name)}"
    sentence = f"there is no {what} in the namespace {namespace}"
    hints = _hints(snapshot, reading.kinds, namespace, reading.name.lower())
    if listed and "Namespace" not in snapshot.missing and not _has_namespace(snapshot, namespace):
        sentence = f"there is no namespace {quote(namespace)}, and so no {what} in it"
        near = difflib.get_close_matches(namespace[:253], list(listed)[:_MAX_COMPARED], 1, 0.7)
        hints = hints or [f"did you mean {each}?" for each in near]
    return "; ".join([sentence, *hints])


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
