"""The API server's objects other than pods, and the clock. The engine hears of every change."""

import math
from dataclasses import replace
from itertools import count
from typing import Any

import msgspec

from scheduler.analysis.queues.heeding import heed_for_any_name
from scheduler.engine.actions import Patch
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Event, Gone, Seen, Served
from scheduler.framework.profile import Settings
from scheduler.model.errors import BerthError
from scheduler.model.kind import Json
from scheduler.model.snapshot import DECIDING, Document, Snapshot, Stub, key_of, kind_of

KIND_NAMES = {kind: name for name, kind in DECIDING.items()}


class Store:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.snapshot = snapshot.copy()
        self.now = self._start = float(math.floor(snapshot.taken_at))
        self.elapsed = 0.0  # to the millisecond, so that it is the same from any start
        # The sweep only keeps messages fresh, and would try each pending pod for months on end.
        self.engine = Engine(replace(settings, extenders=(), sweep_seconds=math.inf))
        heed_for_any_name(self.engine)
        self.cluster = self.engine.cluster
        self._keeps_annotations = settings.keeps_annotations
        self._versions = count()
        for name, kind in DECIDING.items():
            self.tell(Served(kind, name not in snapshot.unserved))
            for key, json in sorted(self.snapshot.of(name).items()) if name != "Pod" else ():
                self.tell(Seen(kind, self.parse(name, key, json)))

    def move_clock(self, to: float) -> None:
        if to > self.now:
            self.now, self.elapsed = to, round((to - self._start) * 1000) / 1000

    def tell(self, event: Event) -> None:
        self.engine.handle(event, self.now)

    def next_version(self) -> str:
        return f"simulated-{next(self._versions)}"

    def parse(self, kind: str, key: str, json: Json) -> Any:
        try:
            return DECIDING[kind].parser(annotations=self._keeps_annotations)(json)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise BerthError(f"cannot read the {kind} {key}: {error}") from None

    def put(self, document: Document) -> str:
        """Gives its new version."""
        kind, key, version = kind_of(document), key_of(document), self.next_version()
        self.snapshot.put(merged(document, {"metadata": {"resourceVersion": version}}))
        if kind in DECIDING:
            self.tell(Seen(DECIDING[kind], self.parse(kind, key, self.snapshot.of(kind)[key])))
        return version

    def patch(self, kind: str, key: str, change: object) -> str:
        return self.put(merged(self.snapshot.get(kind, key), change) | {"kind": kind})

    def perform(self, patch: Patch) -> None:
        """Nothing else writes between a step and its actions, so there is never a conflict."""
        body = msgspec.json.decode(msgspec.json.encode(patch.change.body))
        self.tell(Done(patch, self.patch(KIND_NAMES[patch.kind], patch.key, body)))

    def delete(self, kind: str, key: str) -> None:
        if self.snapshot.of(kind).pop(key, None) is not None:
            self.tell(Gone(DECIDING[kind], Stub(key, "", "")))


def merged(old: Any, patch: Any) -> Any:
    """A JSON merge patch, which leaves `old` as it is."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    new = old | {name: merged(old.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in new.items() if value is not None}
