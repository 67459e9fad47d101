"""Runs the races that were asked for."""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks import full, mixed
from benchmarks.race import races
from benchmarks.results import FULL, MIXED, Results, Runs
from benchmarks.workloads import WORKLOADS

RACES = [*WORKLOADS, MIXED, FULL]

T = TypeVar("T")


@dataclass(frozen=True)
class Series:
    size: int
    contestants: Sequence[str]
    repeats: int
    save: Path | None  # written after each race, so a later failure loses nothing
    keep: Path | None

    def run(self, names: Iterable[str]) -> Results:
        results, order = Results(self.size), turns(self.contestants, self.repeats)
        started = time.monotonic()

        def report(name: str, contestant: str) -> None:
            if self.save:
                results.save(self.save)
            rate = results.rates().get(name, {}).get(contestant)
            so_far = f", median so far {rate:,.0f} pods/s" if rate else ""
            seconds = time.monotonic() - started
            print(f"{name}, {contestant}: done at {seconds:.0f} s{so_far}", file=sys.stderr)

        def record(name: str, runs: Runs[T], outcomes: Iterable[tuple[str, T]]) -> None:
            for contestant, outcome in outcomes:
                runs.setdefault(contestant, []).append(outcome)
                report(name, contestant)

        for name in names:
            if name == MIXED:
                record(name, results.mixed, mixed.races(order, *mixed.scaled(self.size)))
            elif name == FULL:
                for state, who, start in full.measure(self.size, self.contestants, self.keep):
                    results.full.setdefault(state, {})[who] = [start]
                    report(state, who)
            else:
                runs = results.backlogs.setdefault(name, {})
                record(name, runs, races(order, WORKLOADS[name](self.size)))
        return results


def turns(contestants: Sequence[str], repeats: int) -> list[str]:
    """Each round starts with the next contestant, so that a drift in speed favours none."""
    count = len(contestants)
    return [contestants[(round_ + at) % count] for round_ in range(repeats) for at in range(count)]
