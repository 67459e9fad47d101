"""What autoscalers and controllers last said about an object."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from scheduler.analysis.explain import wording
from scheduler.model.snapshot import Document, Snapshot, decode, dig

_MAX_MESSAGE = 500


class Said(NamedTuple):
    at: float
    reason: str
    source: str
    message: str
    uid: str  # of the object, since a namesake may have replaced it

    def quoted(self, now: float) -> str:
        when = f", {wording.span(now - self.at)} ago" if self.at else ""
        return f'{self.source or "it"} said{when}: "{self.message}"'


class Events:
    def __init__(self, snapshot: Snapshot) -> None:
        self._about: dict[tuple[str, str], list[Said]] = {}
        for event in map(decode, snapshot.of("Event").values()):
            kind, namespace, name, uid = (
                _text(event, "involvedObject", field)
                for field in ("kind", "namespace", "name", "uid")
            )
            source = _text(event, "source", "component") or _text(event, "reportingComponent")
            message = _text(event, "message")[:_MAX_MESSAGE]
            said = Said(_last_seen(event), _text(event, "reason"), source, message, uid)
            self._about.setdefault((kind, f"{namespace}/{name}"), []).append(said)

    def subjects(self, reason: str) -> list[tuple[str, str]]:
        """Their kinds and keys."""
        return [each for each, said in self._about.items() if any(s.reason == reason for s in said)]

    def about(self, kind: str, key: str, uid: str, reasons: Collection[str]) -> list[Said]:
        """The latest first."""
        found = self._about.get((kind, key), ())
        return sorted(
            (each for each in found if each.reason in reasons and each.uid in ("", uid)),
            reverse=True,
        )


def _text(document: Document, *path: str) -> str:
    return str(dig(document, *path) or "")


def _last_seen(event: Document) -> float:
    for path in (("series", "lastObservedTime"), ("lastTimestamp",), ("eventTime",)):
        with suppress(ValueError):
            return datetime.fromisoformat(_text(event, *path)).timestamp()
    return 0.0
