"""The outcomes of races, and the JSON file that keeps them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

import msgspec

from benchmarks.contestants import CONTESTANTS
from benchmarks.full import Start
from benchmarks.mixed import Outcome
from benchmarks.race import Result
from scheduler.model.errors import BerthError

MIXED, FULL = "mixed", "full"
MAX_FILE_BYTES = 64 << 20

T = TypeVar("T")
Runs = dict[str, list[T]]  # by contestant, one for each repeat


@dataclass(frozen=True)
class Results:
    size: int
    backlogs: dict[str, Runs[Result]] = field(default_factory=dict)  # by workload
    mixed: Runs[Outcome] = field(default_factory=dict)
    full: dict[str, Runs[Start]] = field(default_factory=dict)  # by the cluster's state

    def races(self) -> Iterator[tuple[str, Runs[Result] | Runs[Outcome]]]:
        yield from self.backlogs.items()
        if self.mixed:
            yield MIXED, self.mixed

    def rates(self) -> dict[str, dict[str, float]]:
        """Median pods a second, by workload and contestant."""
        return {
            name: {c: median(r.pods_per_second for r in runs[c]) for c in CONTESTANTS if c in runs}
            for name, runs in self.races()
        }

    def save(self, file: Path) -> None:
        file.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def read_results(files: Iterable[Path]) -> Results:
    """Where several have a part, the last counts: ratios hold only within one run."""
    merged = None
    for file in files:
        found = _read(file)
        merged = merged or found
        if found.size != merged.size:
            raise BerthError(f"{file} is of size {found.size}, and an earlier one of {merged.size}")
        backlogs = merged.backlogs | found.backlogs
        merged = Results(
            found.size, backlogs, found.mixed or merged.mixed, found.full or merged.full
        )
    assert merged is not None
    return merged


def _read(file: Path) -> Results:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise BerthError(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return msgspec.json.decode(file.read_bytes(), type=Results)
    except msgspec.DecodeError as error:
        raise BerthError(f"{file} is not what --save writes: {error}") from None
