"""The smallest changes after which a pod fits. The engine is run again to prove each."""

from collections.abc import Hashable
from dataclasses import replace

from scheduler.analysis.explain.answers import Fix, Step
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.fixes.changes import changes_of
from scheduler.analysis.explain.fixes.proof import fits_on, rehearsing
from scheduler.analysis.explain.fixes.proposals import (
    ADD_NODE,
    Proposal,
    cost,
    lifting,
    on_a_new_node,
    on_existing_nodes,
)
from scheduler.analysis.explain.grouping import group
from scheduler.analysis.explain.obstacles import find_obstacles
from scheduler.analysis.explain.remedy import Remedy, with_units
from scheduler.framework.decider import Held

MAX_FIXES = 5
_MAX_PROPOSALS_TRIED = 16
_MAX_ROUNDS = 3

Levers = frozenset[Hashable]


def find_fixes(case: Case) -> list[Fix]:
    return [
        Fix(node, [Step(each.text) for each in remedies], changes_of(case, remedies))
        for node, remedies in smallest_remedies(case)
    ]


def smallest_remedies(case: Case) -> list[Proposal]:
    """For a pod that does not fit. A new node has the last place if it earns no better one."""
    with case.attempting() as attempt:
        if isinstance(attempt, Held):
            return []
        groups = group(find_obstacles(case, attempt), attempt.cluster.nodes.names)
        existing = on_existing_nodes(case, groups)
        new = on_a_new_node(case, groups) if case.only is None else []
    distinct = {_levers(each): each for each in reversed(existing)}
    tried = sorted(distinct.values(), key=lambda each: cost(each.remedies))[:_MAX_PROPOSALS_TRIED]
    proved = _cheapest_of_each_kind([fix for each in tried if (fix := _proved(case, each))])
    adding = _with_a_new_node(case, new)
    return _cheapest_of_each_kind(proved[: MAX_FIXES - len(adding)] + adding)


def _with_a_new_node(case: Case, proposals: list[Proposal]) -> list[Proposal]:
    found = []
    for fix in filter(None, (_proved(case, each) for each in proposals)):
        if ADD_NODE in _levers(fix):
            found.append(fix)
            if len(fix.remedies) == 1:
                break
    return _cheapest_of_each_kind(found)[:1]


def _cheapest_of_each_kind(fixes: list[Proposal]) -> list[Proposal]:
    by_levers: dict[Levers, Proposal] = {}
    for fix in sorted(fixes, key=lambda each: cost(each.remedies)):
        by_levers.setdefault(_levers(fix), fix)
    return list(by_levers.values())


def _levers(proposal: Proposal) -> Levers:
    return frozenset(each.lever for each in proposal.remedies)


def _proved(case: Case, proposal: Proposal) -> Proposal | None:
    """One remedy can raise another obstacle, as a wider affinity changes what a spread counts."""
    remedies = proposal.remedies
    for _ in range(_MAX_ROUNDS):
        if node := fits_on(case, remedies):
            return _trimmed(case, Proposal(node, remedies))
        further = _further(case, Proposal(proposal.node, remedies))
        # A second pull on one lever would read as two steps that contradict each other.
        if not further or _levers(Proposal("", further)) & _levers(Proposal("", remedies)):
            return None
        remedies = remedies + further
    return None


def _further(case: Case, proposal: Proposal) -> list[Remedy]:
    with rehearsing(case, proposal.remedies) as changed:
        focused = replace(changed, only=proposal.node)
        with focused.attempting() as attempt:
            if isinstance(attempt, Held):
                return []
            row = attempt.cluster.nodes.row_of[proposal.node]
            return next(lifting(find_obstacles(focused, attempt), row), [])


def _trimmed(case: Case, fix: Proposal) -> Proposal:
    """Until every step is needed, and a unit less of any fails."""
    while True:
        for at in range(len(fix.remedies)):
            if smaller := _least_of(case, fix, at):
                fix = smaller
                break
        else:
            return fix


def _least_of(case: Case, fix: Proposal, at: int) -> Proposal | None:
    """The fix with fewer units of one remedy, if any will do."""
    failing, enough, found = -1, fix.remedies[at].units, None
    units = enough - 1  # the proposal is usually exact, which one run shows
    while enough - failing > 1:
        remedies = with_units(fix.remedies, at, units)
        if node := fits_on(case, remedies):
            enough, found = units, Proposal(node, remedies)
        else:
            failing = units
        units = (failing + enough) // 2
    return found
