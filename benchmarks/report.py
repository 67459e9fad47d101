"""Markdown tables."""

from collections.abc import Iterable

from benchmarks.threads import THREADS, Timing


def threads(timings: Iterable[Timing]) -> str:
    rows = [
        [f"{nodes:,}", f"{alone * 1e6:,.0f}", f"{sharded * 1e6:,.0f}", f"{alone / sharded:.2f}x"]
        for nodes, alone, sharded in timings
    ]
    return table(["Nodes", "1 thread, µs", f"{THREADS} threads, µs", "Gain"], rows)


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
