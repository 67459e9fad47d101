"""The files of `--from`, as one snapshot. Where two hold the same object, the later wins."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from scheduler.adapters.files import name_of, read_utf8
from scheduler.adapters.objects.absences import infer_missing
from scheduler.adapters.objects.batch import MAX_OBJECTS, Batch
from scheduler.adapters.objects.entries import (
    Entry,
    check_readable,
    is_wanted,
    read_entry,
    read_head,
)
from scheduler.adapters.objects.identity import (
    NESTED_LIST,
    UNREADABLE,
    Identity,
    Implied,
    WrongObjectError,
    decode_whole,
    implied_by,
    in_words,
)
from scheduler.adapters.objects.moments import Clock, seconds_of
from scheduler.adapters.objects.snapshot_format import KIND, check_version, is_snapshot, read_header
from scheduler.adapters.objects.splitting import files_in, split
from scheduler.model.errors import BerthError
from scheduler.model.kind import Json
from scheduler.model.snapshot import KINDS, POD_GROUP_KINDS, Snapshot, decode, dig

MAX_DUMP_BYTES = 4 << 30
CHECKED_BYTES = 8 << 20
"""A file this small may be hand-written, so each object is parsed while its line is known."""

_ONE_PAGE = "the files lack the last page of them"


class Dump:
    """Objects that name no namespace go in `namespace`. `on_count` hears of slow progress."""

    def __init__(
        self,
        paths: Sequence[Path],
        namespace: str,
        on_count: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.snapshot = Snapshot(0.0, {kind: {} for kind in KINDS})
        self.replaced: list[str] = []  # such as "Node n1"
        self.handwritten: dict[tuple[str, str], str] = {}  # file and line, by kind and key
        self._namespace, self._on_count = namespace, on_count
        self._clock = Clock()
        self._taken_at: list[float] = []  # of each snapshot among the files
        self._ignored: Counter[str] = Counter()
        self._listed: set[str] = set()  # kinds that were asked for, even if there are none
        self._size = self._count = 0
        for file in files_in(paths, subfolders=True):
            self._read(file)
        self.snapshot.unlisted = {*POD_GROUP_KINDS.values()} - self._listed - self.snapshot.unserved
        if self._taken_at:
            self.snapshot.taken_at = max(self._taken_at)
        else:
            self._refuse_if_empty(paths)
            infer_missing(self.snapshot, self._listed)
            self.snapshot.taken_at = self._clock.latest()

    def _read(self, file: Path) -> None:
        source, data = name_of(file), read_utf8(file, MAX_DUMP_BYTES)
        self._size += len(data)
        if self._size > MAX_DUMP_BYTES:
            raise BerthError(f"{source} takes the files past {MAX_DUMP_BYTES:,} bytes")
        if not data or data.isspace():
            raise BerthError(f"{source} is empty")
        for batch in split(data, source, lambda more: self._on_count(self._count + more)):
            self._count += len(batch.objects)
            if self._count > MAX_OBJECTS:
                raise BerthError(f"{source} takes the files past {MAX_OBJECTS:,} objects")
            self._read_wrapper(batch, source)
            self._read_objects(batch, source, is_checked=len(data) <= CHECKED_BYTES)

    def _read_wrapper(self, batch: Batch, source: str) -> None:
        snapshot = self.snapshot
        if is_snapshot(batch.wrapper):
            header = read_header(batch, source)
            self._taken_at.append(seconds_of(header.taken_at))
            snapshot.missing |= {k: why for k, why in (header.missing or {}).items() if k in KINDS}
            snapshot.unserved |= KINDS.keys() & (header.unserved or ())
        elif (kind := implied_by(batch.wrapper)[0]) in KINDS:
            self._listed.add(kind)
            if dig(batch.wrapper.metadata, "continue"):
                snapshot.missing[kind] = _ONE_PAGE
            elif snapshot.missing.get(kind) == _ONE_PAGE:
                del snapshot.missing[kind]

    def _read_objects(self, batch: Batch, source: str, *, is_checked: bool) -> None:
        implied = implied_by(batch.wrapper)
        for index, json in enumerate(batch.objects):
            try:
                if is_checked:
                    decode_whole(json)
                if added := self._add(json, implied, source):
                    kind, entry = added
                    if is_checked:
                        check_readable(kind, entry)
                    if entry.is_handwritten:
                        self.handwritten[kind, entry.key] = f"{source}, line {batch.line_of(index)}"
            except UNREADABLE as error:
                line = batch.line_of(index)
                raise BerthError(f"{source}, line {line}: {in_words(error)}") from None

    def _add(self, json: Json, implied: Implied, source: str) -> tuple[str, Entry] | None:
        identity, head = read_head(json, implied)
        if not identity.is_known or identity.is_other_version:
            self._pass_over(identity, json, source)
            return None
        kind = identity.kind
        entry = read_entry(kind, head, json, self._namespace)
        self._clock.note(kind, entry.json, entry.created)
        self._listed.add(kind)
        if not is_wanted(kind, entry):
            return None
        stored = self.snapshot.objects[kind]
        if entry.key in stored:
            self.handwritten.pop((kind, entry.key), None)
            if bytes(stored[entry.key]) != bytes(entry.json):
                self.replaced.append(f"{kind} {entry.key}")
        stored[entry.key] = entry.json
        self.snapshot.unserved.discard(kind)
        return kind, entry

    def _pass_over(self, identity: Identity, json: Json, source: str) -> None:
        kind = identity.kind
        if identity.is_other_version:
            self.snapshot.missing[kind] = identity.version_problem()
        elif kind == KIND and identity.api_version.startswith("berth.dev/"):
            check_version(identity.api_version, source)
            raise WrongObjectError("this snapshot has no items, so it may be cut short")
        elif kind.endswith("List") and "items" in decode(json):
            raise WrongObjectError(NESTED_LIST)
        else:
            self._ignored[kind] += 1

    def _refuse_if_empty(self, paths: Sequence[Path]) -> None:
        if not self._listed:
            others = [f"{kind} {why}" for kind, why in self.snapshot.missing.items()]
            others += [kind[:60] for kind, _ in self._ignored.most_common(3)]
            raise BerthError(
                f"there are no nodes or pods in {', '.join(map(name_of, paths))}"
                + (f", only {', '.join(others)}" if others else "")
                + "; give what `berth snapshot` or `kubectl get nodes,pods -A -o json` prints"
            )
