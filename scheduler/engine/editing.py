"""Carrying out plugins' edits of objects, without ever forgetting one that might still land.

Each patch names the version that it replaces, so an object's edits go one after the other. The
cluster shows the last of them until the watch has the outcome. A patch whose outcome is unknown is
fenced, as a bind is.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scheduler.engine.actions import Patch
from scheduler.engine.events import Answer, Done, Refused, is_conflict
from scheduler.engine.fencing import fence_later
from scheduler.engine.outbox import Outbox
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.reservation import Edit, MergePatch
from scheduler.model.annotations import FENCE_ANNOTATION
from scheduler.model.kind import Kind, Object, Ref


class Outcome(NamedTuple):
    landed: bool
    error: str = ""  # with neither, the object has changed, and the edit is to be thought over


Ended = Callable[[Outcome], None]


@dataclass(slots=True)
class _Queued:
    edit: Edit
    ended: Ended
    patches_left: deque[MergePatch]


@dataclass(eq=False, slots=True)
class _Line:
    kind: Kind[Any]
    watched: Object
    landed: Object  # as of the last edit that is known to have
    version: str  # that the next patch must name
    replaced: set[str] = field(default_factory=set)  # a lagging watch may still deliver these
    queue: deque[_Queued] = field(default_factory=deque)
    sent: Patch | None = None
    doubt: str | None = None  # why the outcome of the first edit is unknown
    fence_wait: float = 0.0


class Editing:
    def __init__(self, view: View, outbox: Outbox, timers: Timers) -> None:
        self._view, self._outbox, self._timers = view, outbox, timers
        self._lines: dict[Ref, _Line] = {}

    def any_unsettled(self) -> bool:
        return any(line.queue for line in self._lines.values())

    def submit(self, edit: Edit, ended: Ended) -> None:
        """`ended` is called once, perhaps from here, and must submit nothing itself."""
        kind, key = ref = edit.kind, edit.after.key
        line = self._lines.get(ref)
        if line is None:
            current = self._view.cluster.get(kind, key)
            if current is None or not edit.patches:
                ended(Outcome(landed=current is not None))
                return
            line = self._lines[ref] = _Line(kind, current, current, current.version)
        line.queue.append(_Queued(edit, ended, deque(edit.patches)))
        if edit.patches:
            self._view.set_object(kind, key, edit.after)
        self._advance(line)

    def seen(self, kind: Kind[Any], key: str, new: Object | None) -> None:
        """What the watch shows. None is a deletion."""
        line = self._lines.get((kind, key)) if self._lines else None
        if line is None:
            self._view.set_object(kind, key, new)
        elif new is None:
            self._close(line, None)
        else:
            line.watched = new
            self._advance(line)

    def answered(self, patch: Patch, answer: Answer) -> None:
        line = self._lines.get((patch.kind, patch.key))
        if line is None or line.sent is not patch:
            return
        line.sent = None
        if isinstance(answer, Done):
            if answer.version != line.version:
                line.replaced.add(line.version)
                line.version = answer.version
            if line.doubt is None:
                line.queue[0].patches_left.popleft()
            else:  # the fence came first
                self._abandon(line, line.doubt)
        elif line.doubt is not None or is_conflict(answer):
            # The watch is about to show a later version. If not, the refusal was a webhook's.
            line.doubt = line.doubt or answer.message
            line.fence_wait = fence_later(self._timers, line.fence_wait, self._fence, line)
        elif isinstance(answer, Refused):
            self._abandon(line, answer.message)
        else:
            line.doubt = answer.message
            self._timers.set(self._timers.now, self._fence, line)
        self._advance(line)

    def _advance(self, line: _Line) -> None:
        if line.sent is not None:  # until the answer, a new version may or may not be its own
            return
        while line.queue and not line.queue[0].patches_left and line.doubt is None:
            done = line.queue.popleft()
            if done.edit.patches:
                line.landed = done.edit.after
            done.ended(Outcome(landed=True))
        seen = line.watched.version
        is_behind, is_level = seen in line.replaced, seen == line.version
        if not is_behind and not (is_level and line.queue):
            self._close(line, line.watched)
        elif line.queue and line.doubt is None:
            self._send(line, line.queue[0].patches_left[0])

    def _send(self, line: _Line, change: MergePatch) -> None:
        line.sent = Patch(line.kind, line.watched.key, line.version, change)
        self._outbox.send(line.sent)

    def _fence(self, line: _Line) -> None:
        annotations = {FENCE_ANNOTATION: line.version}
        self._send(line, MergePatch({"metadata": {"annotations": annotations}}))

    def _abandon(self, line: _Line, error: str) -> None:
        """The first edit will never land, and the others were built on it."""
        line.doubt = None
        self._view.set_object(line.kind, line.watched.key, line.landed)
        while line.queue:
            line.queue.popleft().ended(Outcome(landed=False, error=error))
            error = ""

    def _close(self, line: _Line, shown: Object | None) -> None:
        self._timers.cancel(self._fence, line)
        del self._lines[line.kind, line.watched.key]
        self._view.set_object(line.kind, line.watched.key, shown)
        for queued in line.queue:
            queued.ended(Outcome(landed=False))
