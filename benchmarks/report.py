"""The results as Markdown tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median

from benchmarks.contestants import BERTH, CEILING, UPSTREAM
from benchmarks.race import Result
from benchmarks.threads import THREADS, Timing

# By workload, then contestant: one result for each repeat.
Results = Mapping[str, Mapping[str, Sequence[Result]]]
_Figure = Callable[[Result], float]

_SPEED_TARGETS = {
    "basic": 2,
    "unique": 2,
    "anti": 5,
    "preferred": 5,
    "spread": 5,
    "preempt": 1.5,
    "volumes": 1.5,
    "devices": 1.5,
}
_CPU_TARGET, _MEMORY_TARGET = 1 / 3, 1.0

_COLUMNS: dict[str, tuple[_Figure, str]] = {
    "Pods/s": (lambda r: r.pods_per_second, ",.0f"),
    "First bind, s": (lambda r: r.first_bind.seconds, ".1f"),
    "Last bind, s": (lambda r: r.last_bind.seconds, ".1f"),
    "CPU by then, s": (lambda r: r.last_bind.cpu_seconds, ".1f"),
    "Last event, s": (lambda r: r.last_event.seconds, ".1f"),
    "CPU in all, s": (lambda r: r.last_event.cpu_seconds, ".1f"),
    "Events": (lambda r: r.events, ",.0f"),
    "Peak MiB": (lambda r: r.peak_bytes / 2**20, ".0f"),
}


def figures(results: Results) -> str:
    rows = [
        [workload, contestant]
        + [format(median(map(figure, runs)), style) for figure, style in _COLUMNS.values()]
        for workload, by_contestant in results.items()
        for contestant, runs in by_contestant.items()
    ]
    return table(["Workload", "Contestant", *_COLUMNS], rows)


def ratios(results: Results) -> str:
    """Berth against the others. It needs all three contestants."""
    header = ["Workload", "Pods/s", "Target", "Of the ceiling", "Start to last bind", "CPU"]
    rows = [[name, *_compare(runs, _SPEED_TARGETS[name])] for name, runs in results.items()]
    return table([*header, "Memory", "Missed"], rows)


def faults(results: Results) -> str:
    lines = [
        f"{workload}, {contestant}: {len(run.faults)} wrong, such as: {run.faults[0]}"
        for workload, by_contestant in results.items()
        for contestant, runs in by_contestant.items()
        for run in runs
        if run.faults
    ]
    return "\n".join(lines) or "No scheduler overfilled a node, broke a rule or evicted too much."


def threads(timings: Iterable[Timing]) -> str:
    rows = [
        [f"{nodes:,}", f"{alone * 1e6:,.0f}", f"{sharded * 1e6:,.0f}", f"{alone / sharded:.2f}x"]
        for nodes, alone, sharded in timings
    ]
    return table(["Nodes", "1 thread, µs", f"{THREADS} threads, µs", "Gain"], rows)


def _compare(runs: Mapping[str, Sequence[Result]], target: float) -> list[str]:
    def against(other: str, figure: _Figure) -> float:
        return median(map(figure, runs[BERTH])) / median(map(figure, runs[other]))

    speed = against(UPSTREAM, lambda r: r.pods_per_second)
    cpu = against(UPSTREAM, lambda r: r.last_event.cpu_seconds)
    memory = against(UPSTREAM, lambda r: r.peak_bytes)
    met = {"speed": speed >= target, "CPU": cpu <= _CPU_TARGET, "memory": memory <= _MEMORY_TARGET}
    return [
        f"{speed:.1f}x",
        f"{target:g}x",
        f"{against(CEILING, lambda r: r.pods_per_second):.0%}",
        f"{1 / against(UPSTREAM, lambda r: r.last_bind.seconds):.1f}x",
        f"{cpu:.0%}",
        f"{memory:.0%}",
        ", ".join(name for name, is_met in met.items() if not is_met) or "none",
    ]


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
