"""A simulation's result, for a terminal or as JSON."""

import textwrap

import msgspec

from scheduler.analysis.completeness import split_warning
from scheduler.analysis.explain.wording import some
from scheduler.analysis.simulation.result import Comparison, Result
from scheduler.cli.simulate_wording import duration, figures, lost, verdict, why_blocked
from scheduler.cli.tables import print_json, print_line, print_table
from scheduler.model.amounts import counted
from scheduler.model.text import printable

_WIDTH = 100
_SHOWN = 8  # of the reasons, and of the budgets


def print_as_json(comparison: Comparison) -> None:
    """Without the timelines, which are for plots, and the notes, which are among the caveats."""
    whole = msgspec.to_builtins(comparison)
    for variant in whole["variants"]:
        variant.update(variant.pop("result"))
        del variant["timeline"], variant["notes"]
    print_json(whole)


def print_comparison(comparison: Comparison) -> None:
    variants = comparison.variants
    is_comparing = len(variants) > 1
    blanks = [""] * len(variants)
    rows = [["", *(each.name for each in variants)]] if is_comparing else []
    for heading, section in figures(comparison).items():
        rows += [[heading, *blanks], *([f"  {label}", *cells] for label, *cells in section)]
    if variants[0].result.timeline.is_timed:
        rows.append(["Simulated time", *(duration(each.result.seconds) for each in variants)])
    warning, caveats = split_warning(comparison.caveats)
    for text in warning:
        _paragraph(text, "")
        print_line()
    print_table(rows)
    for each in variants:
        print_line()
        print_line(f"{each.name}: " * is_comparing + verdict(each.result))
        _print_details(each.result)
    if caveats:
        print_line()
    for text in caveats:
        _paragraph(text, "")


def _print_details(result: Result) -> None:
    for group in result.pending[:_SHOWN]:
        if group.pods:
            _paragraph(f"Pending: {some(group.pods)}", "  ")
        if group.pending_before:
            _paragraph(f"Pending before: {some(group.pending_before)}", "  ")
        _paragraph(group.reason, "    ")
    if others := result.pending[_SHOWN:]:
        print_line(f"  And {counted(len(others), 'more reason')}, which -o json lists.")
    for blocked in result.blocked[:_SHOWN]:
        _paragraph(f"Not drained: {some(blocked.pods)}", "  ")
        _paragraph(why_blocked(blocked), "    ")
    if rest := result.blocked[_SHOWN:]:
        print_line(f"  And {counted(len(rest), 'more budget')}, which -o json lists.")
    if gone := lost(result):
        _paragraph(f"Lost: {some(gone)}", "  ")
    for cause in ("preempted", "released"):
        if victims := [each.pod for each in result.evictions if each.cause == cause]:
            _paragraph(f"{cause.capitalize()}: {some(dict.fromkeys(victims))}", "  ")


def _paragraph(text: str, indent: str) -> None:
    lines = textwrap.wrap(
        printable(text), _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False
    )
    for line in lines:
        print(indent + line)
