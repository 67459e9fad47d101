"""A simulation's figures in words, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Callable, Iterator

from scheduler.analysis.explain.wording import some
from scheduler.analysis.simulation.result import Blocked, Comparison, Result, Usage
from scheduler.model.amounts import counted, noun, rounded
from scheduler.model.requests import CPU, MEMORY, PODS

Row = list[str]  # a label, then a cell for each variant

CAUSES = {
    "preempted": "preempted",
    "released": "released with their gang",
    "drained": "drained",
    "zoneLost": "in a lost zone",
    "rejected": "rejected by the kubelet",
}
_SIDE_BY_SIDE = 3  # with more variants, three shares in a cell make the table too wide
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def duration(seconds: float) -> str:
    unit, length = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"


def verdict(result: Result) -> str:
    counts = {
        "left pending": sum(len(group.pods) for group in result.pending),
        "lost for good": len(lost(result)),
        "kept on a drained node by a budget": sum(len(each.pods) for each in result.blocked),
    }
    faults = [f"{counted(count, 'pod')} {what}" for what, count in counts.items() if count]
    return f"{some(faults)}." if faults else "The scenario leaves no pod pending or lost."


def why_blocked(blocked: Blocked) -> str:
    if len(blocked.budgets) > 1:
        return f"No pod can be evicted that has several budgets, here {some(blocked.budgets)}."
    return f"The disruption budget {blocked.budgets[0]} allows no more evictions."


def lost(result: Result) -> list[str]:
    return [each.pod for each in result.evictions if each.is_lost and not each.is_before_scenario]


def resources_in_use(comparison: Comparison) -> list[str]:
    """CPU and memory, and others that some pod asks for. Pod slots only if they run short."""
    every = (usage for each in comparison.variants for usage in each.result.resources)
    shown = (
        usage.resource
        for usage in every
        if usage.resource in (CPU, MEMORY) or usage.peak > (0.5 if usage.resource == PODS else 0)
    )
    return list(dict.fromkeys(shown))


def figures(comparison: Comparison) -> dict[str, list[Row]]:
    """By heading."""
    results = [each.result for each in comparison.variants]
    is_timed = results[0].timeline.is_timed

    def row(label: str, cell: Callable[[Result], int | str]) -> Row:
        return [label, *(f"{c:,}" if isinstance(c, int) else c for c in map(cell, results))]

    pods = [
        row("Placed", lambda r: sum(each.started is not None for each in r.placements)),
        row("Left pending", lambda r: sum(len(group.pods) for group in r.pending)),
        row("Pending before, and still", lambda r: sum(len(g.pending_before) for g in r.pending)),
        *_evictions(results),
        row("Lost for good", lambda r: len(lost(r))),
    ]
    sections = {"Pods": pods[:2] + [each for each in pods[2:] if set(each[1:]) != {"0"}]}
    if is_timed or any(each.waits.max for each in results):
        sections["Waits"] = [
            row("Median", lambda r: _wait(r, r.waits.median)),
            row("95th percentile", lambda r: _wait(r, r.waits.p95)),
            row("Longest that ended", lambda r: _wait(r, r.waits.max)),
            row("Never started", lambda r: r.waits.never_started),
        ]
    sections["Nodes"] = [
        row("In service", lambda r: r.nodes.total),
        row("Used at most", lambda r: r.nodes.used_at_peak)
        if is_timed
        else row("Used", lambda r: r.nodes.used),
    ]
    is_split = is_timed and len(results) > _SIDE_BY_SIDE
    requested: list[Row] = []
    stranded: list[Row] = []
    for resource in resources_in_use(comparison):
        usages = [next(u for u in each.resources if u.resource == resource) for each in results]
        if is_split:
            requested += [
                [f"{noun(resource)}, {when}", *(f"{getattr(each, when):.1%}" for each in usages)]
                for when in ("peak", "mean", "final")
            ]
        else:
            requested.append([noun(resource), *(_shares(each, is_timed) for each in usages)])
        amounts = (each.stranded_at_peak if is_timed else each.stranded for each in usages)
        stranded.append([noun(resource), *(rounded(resource, amount) for amount in amounts)])
    sections["Requested: peak, mean, final" if is_timed and not is_split else "Requested"] = (
        requested
    )
    sections["Stranded at the peak" if is_timed else "Stranded"] = stranded
    return sections


def _evictions(results: list[Result]) -> Iterator[Row]:
    counts = [Counter[str](each.cause for each in result.evictions) for result in results]
    for cause, words in CAUSES.items():
        yield [words.capitalize(), *(f"{each[cause]:,}" for each in counts)]


def _wait(result: Result, seconds: float | None) -> str:
    return duration(seconds) if seconds is not None else "never" if result.waits.pods else "none"


def _shares(usage: Usage, is_timed: bool) -> str:
    if is_timed:
        return f"{usage.peak:.1%}, {usage.mean:.1%}, {usage.final:.1%}"
    return f"{usage.final:.1%} of {rounded(usage.resource, usage.allocatable)}"
