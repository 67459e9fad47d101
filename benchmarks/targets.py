"""What Berth is to reach, judged on medians. A target whose contestants did not run is left out."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple, TypeVar

from benchmarks.contestants import BERTH, CEILING, UPSTREAM
from benchmarks.results import MIXED, Results, Runs

T = TypeVar("T")

# Times kube-scheduler's rate, and the share of the ceiling's that would do instead.
_SPEEDS: dict[str, tuple[float, float | None]] = {
    "basic": (3, 0.8),
    "unique": (3, 0.8),
    "anti": (7, None),
    "preferred": (7, None),
    "spread": (7, None),
    "preempt": (2, 0.8),
    "volumes": (1.5, None),
    "devices": (1.5, None),
    MIXED: (3, None),
}
_CPU_SHARE = 0.2


class Verdict(NamedTuple):
    work: str
    figure: str
    measured: str  # against kube-scheduler
    target: str
    is_met: bool


def verdicts(results: Results) -> Iterator[Verdict]:
    rates = results.rates()
    for name, runs in results.backlogs.items():
        yield from _speed(name, rates[name])
        yield from _at_most(name, "CPU", runs, lambda r: r.last_event.cpu_seconds, _CPU_SHARE)
        yield from _at_most(name, "memory", runs, lambda r: r.peak_bytes)
    yield from _speed(MIXED, rates.get(MIXED, {}))
    yield from _at_most(MIXED, "p99 wait", results.mixed, lambda r: r.p99_wait)
    yield from _at_most(MIXED, "CPU", results.mixed, lambda r: r.cpu_per_pod, _CPU_SHARE)
    yield from _at_most(MIXED, "memory", results.mixed, lambda r: r.peak_bytes)
    for state, starts in results.full.items():
        yield from _at_most(state, "first bind", starts, lambda r: r.first_bind.seconds)
        yield from _at_most(state, "memory", starts, lambda r: r.peak_bytes)


def _speed(work: str, rates: dict[str, float]) -> Iterator[Verdict]:
    if BERTH not in rates or UPSTREAM not in rates:
        return
    times, or_share = _SPEEDS[work]
    gain = rates[BERTH] / rates[UPSTREAM]
    measured, target, is_met = f"{gain:.2f}x", f"{times:g}x", gain >= times
    if or_share:
        target += f", or {or_share:.0%} of the ceiling"
    if CEILING in rates:
        share = rates[BERTH] / rates[CEILING]
        measured += f", {share:.0%} of the ceiling"
        is_met |= or_share is not None and share >= or_share
    yield Verdict(work, "pods/s", measured, target, is_met)


def _at_most(
    work: str, name: str, runs: Runs[T], figure: Callable[[T], float], limit: float = 1
) -> Iterator[Verdict]:
    if BERTH in runs and UPSTREAM in runs:
        share = median(map(figure, runs[BERTH])) / median(map(figure, runs[UPSTREAM]))
        yield Verdict(work, name, f"{share:.1%}", f"at most {limit:.0%}", share <= limit)
