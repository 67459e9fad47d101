"""Explanations, for a terminal."""

import shutil
import sys
import textwrap

from scheduler.analysis.explain.answers import MAX_NAMED, Explanation, Group, Overview, Ranked
from scheduler.analysis.explain.wording import some
from scheduler.cli.tables import print_line, print_table
from scheduler.model.amounts import counted
from scheduler.model.text import printable

_WIDTH = 100
_GROUPS_SHOWN = 8
_RANKS_SHOWN = 3


def print_explanations(explanations: list[Explanation], node: str | None) -> None:
    for at, found in enumerate(explanations):
        if at:
            print_line()
        _print_explanation(found, node)
    _print_notes(
        [
            *{f"Judged by {each.judged_by}.": 0 for each in explanations if each.judged_by},
            *dict.fromkeys(text for each in explanations for text in each.caveats),
        ]
    )


def print_overview(found: Overview, namespace: str | None) -> None:
    if not found.causes:
        print_line(f"No pod is pending in {namespace}." if namespace else "No pod is pending.")
    else:
        rows = [(f"{each.pod_count:,}", each.pods[0], each.cause) for each in found.causes]
        print_table([("PODS", "OLDEST", "CAUSE"), *rows])
    _print_notes([f"The {each.subject} {each.cause}." for each in found.stalled])
    if jobs := found.waiting_jobs:
        waiting = f"Waiting for a member cluster: {counted(len(jobs), 'federated Job')}."
        namespace, _, name = jobs[0].partition("/")
        _print_notes([waiting, f"For the oldest: berth explain job/{name} -n {namespace}"])
    _print_notes(found.caveats)


def _print_explanation(found: Explanation, node: str | None) -> None:
    print_line(found.subject)
    for sentence in found.verdict:
        _paragraph(sentence)
    if found.refusals:
        _heading("Members, and why each does not take it")
        for refusal in found.refusals:
            _paragraph(f"{refusal.member}: {refusal.reason}", "  - ")
    if found.ranking:
        _heading("Ranking (score x weight)")
        _print_ranking(found.ranking, node or found.node)
    if found.groups:
        _heading("Nodes, by every rule that they fail")
        for group in found.groups[:_GROUPS_SHOWN]:
            _print_group(group)
        shown = sum(each.node_count for each in found.groups[:_GROUPS_SHOWN])
        if rest := found.node_count - found.fitting_count - shown:
            _paragraph(f"{counted(rest, 'more node')}, further from fitting: see -o json or --node")
    if refusing := [each for each in found.survivors if each.passing < found.node_count]:
        _heading("Nodes left after each filter")
        steps = (f"{each.plugin} {each.left:,}" for each in refusing)
        _paragraph(" > ".join([f"all {found.node_count:,}", *steps]))
    if found.preemption is not None:
        print_line()
        _paragraph(found.preemption.text, "")
    if found.fixes:
        _heading("Smallest fixes, each proved by scheduling it again")
        for number, fix in enumerate(found.fixes, 1):
            text = ", and ".join(each.text for each in fix.steps)
            is_named = fix.node in text.replace(",", " ").split() or any(
                each.action == "create" for each in fix.changes
            )
            _paragraph(text if is_named else f"{text}: it then fits on {fix.node}", f"  {number}. ")
    elif found.preemption is not None and found.state == "blocked":
        print_line("No small change to it or to a node was found that makes it fit.")


def _print_group(group: Group) -> None:
    nodes = ", ".join(group.nodes[:3])
    more = f" and {group.node_count - 3:,} more" if group.node_count > 3 else ""
    _paragraph(f"{counted(group.node_count, 'node')}: {nodes}{more}")
    for rule in group.rules:
        _paragraph(f"{rule.name}: {rule.detail}", "    - ")
        if pods := rule.pods_in_the_way:
            named = f"{', '.join(pods[:3])} and others" if len(pods) == MAX_NAMED else some(pods)
            _paragraph(f"in the way: {named}", "      ")


def _print_ranking(ranking: list[Ranked], asked: str | None) -> None:
    """Plugins' names are long, so they are the rows."""
    shown = ranking[:_RANKS_SHOWN] + [each for each in ranking[_RANKS_SHOWN:] if each.node == asked]
    rows = [("", *(f"{each.rank}. {each.node}" for each in shown))]
    for at, first in enumerate(shown[0].scores):
        rows.append((first.plugin, *(f"{e.scores[at].score} x {first.weight}" for e in shown)))
    print_table([*rows, ("total", *(str(each.total) for each in shown))], "  ")


def _print_notes(notes: list[str]) -> None:
    if notes:
        print_line()
    for text in notes:
        _paragraph(text, "")


def _heading(text: str) -> None:
    print_line()
    print_line(text)


def _paragraph(text: str, lead: str = "  ") -> None:
    width = min(_WIDTH, shutil.get_terminal_size().columns) if sys.stdout.isatty() else _WIDTH
    for line in textwrap.wrap(
        printable(text),
        max(width, 40),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    ):
        print(line)
