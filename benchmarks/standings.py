"""The races' results as tables: the targets, then the medians behind them."""

from collections.abc import Callable, Iterator, Mapping
from statistics import median
from typing import TypeVar

from benchmarks.full import Start
from benchmarks.mixed import Outcome
from benchmarks.race import Result
from benchmarks.report import table
from benchmarks.results import MIXED, Results, Runs
from benchmarks.targets import verdicts

T = TypeVar("T")
_Columns = dict[str, tuple[Callable[[T], float], str]]  # by heading: the figure and its format

_BACKLOG: _Columns[Result] = {
    "Pods/s": (lambda r: r.pods_per_second, ",.0f"),
    "First bind, s": (lambda r: r.first_bind.seconds, ".1f"),
    "Last bind, s": (lambda r: r.last_bind.seconds, ".1f"),
    "CPU by then, s": (lambda r: r.last_bind.cpu_seconds, ".1f"),
    "Last event, s": (lambda r: r.last_event.seconds, ".1f"),
    "CPU in all, s": (lambda r: r.last_event.cpu_seconds, ".1f"),
    "Events": (lambda r: r.events, ",.0f"),
    "Peak MiB": (lambda r: r.peak_bytes / 2**20, ",.0f"),
}
_MIXED: _Columns[Outcome] = {
    "Pods/s": (lambda r: r.pods_per_second, ",.0f"),
    "Median wait, ms": (lambda r: r.median_wait * 1000, ",.0f"),
    "p99 wait, ms": (lambda r: r.p99_wait * 1000, ",.0f"),
    "CPU per pod, ms": (lambda r: r.cpu_per_pod * 1000, ".2f"),
    "Peak MiB": (lambda r: r.peak_bytes / 2**20, ",.0f"),
}
_FULL: _Columns[Start] = {
    "First bind, s": (lambda r: r.first_bind.seconds, ".1f"),
    "CPU by then, s": (lambda r: r.first_bind.cpu_seconds, ".1f"),
    "The next pods, s": (lambda r: r.later_seconds, ".1f"),
    "Peak MiB": (lambda r: r.peak_bytes / 2**20, ",.0f"),
}


def standings(results: Results) -> Iterator[str]:
    if rows := [[*each[:4], "met" if each.is_met else "missed"] for each in verdicts(results)]:
        yield table(["Work", "Figure", "Against kube-scheduler", "Target", "Verdict"], rows)
    yield from _medians(results.backlogs, _BACKLOG)
    yield from _medians({MIXED: results.mixed}, _MIXED)
    yield from _medians(results.full, _FULL)
    if results.backlogs or results.mixed:
        yield _faults(results)


def _medians(by_work: Mapping[str, Runs[T]], columns: _Columns[T]) -> Iterator[str]:
    rows = [
        [work, contestant, str(len(runs))]
        + [format(median(map(figure, runs)), style) for figure, style in columns.values()]
        for work, by_contestant in by_work.items()
        for contestant, runs in by_contestant.items()
    ]
    if rows:
        yield table(["Workload", "Contestant", "Runs", *columns], rows)


def _faults(results: Results) -> str:
    lines = [
        f"{workload}, {contestant}: {len(run.faults)} wrong, such as: {run.faults[0]}"
        for workload, by_contestant in results.races()
        for contestant, runs in by_contestant.items()
        for run in runs
        if run.faults
    ]
    return "\n".join(lines) or "No scheduler overfilled a node, broke a rule or evicted too much."
