"""A second look at a choice, once it is known what else happened around it.

The other scheduler counts a pod from the moment it chooses a node, its binds land in any order,
and it may not have seen the last changes. An objection stands only if it would in every such view.
"""

import math
from collections.abc import Set
from dataclasses import dataclass, replace
from itertools import combinations, takewhile
from typing import Any

from scheduler.analysis.shadow.choices import Act, Choice, Disagreement, Objection, Verdict
from scheduler.analysis.shadow.journal import Journal, Move, Stir, show, undone
from scheduler.analysis.shadow.judging import object_to
from scheduler.framework.decider import Decider
from scheduler.framework.plugin import Plugin, Reads
from scheduler.model.kind import Kind
from scheduler.state.trial import Trial

WINDOW_SECONDS = 2.0
MAX_RACERS = 6  # each doubles the views to try


@dataclass(frozen=True)
class Case:
    choice: Choice
    decider: Decider
    at: float
    number: int  # of the first move that was not yet made
    waited_from: int  # the other scheduler has seen the moves before this one
    undecided_at: float  # it had not chosen before this time
    objection: Objection | None  # None for a preemption, whose victims were not yet known


def reconsider(
    case: Case, journal: Journal, latecomers: Set[str], now: float
) -> Disagreement | Verdict:
    """`latecomers` are the keys of nominated pods that appeared after the choice."""
    moves = journal.moves(case.waited_from, case.undecided_at)
    if case.objection is not None and case.objection.is_firm:
        moves = []
    if moves is None:
        return Verdict.INCONCLUSIVE
    choice, objection, cluster = case.choice, case.objection, case.decider.cluster
    while_pending = list(takewhile(lambda move: move.key != choice.pod.key, moves))
    evicted = {move.key: move.number for move in while_pending if _evicts(move, choice)}
    bound_at = moves[len(while_pending)].at if len(while_pending) < len(moves) else math.inf
    choice = replace(choice, victims=frozenset(evicted))

    def is_outcome(move: Move) -> bool:
        return move.key == choice.pod.key or move.number >= evicted.get(move.key, math.inf)

    rewound = [move for move in moves if move.number >= case.number or is_outcome(move)]
    racers = [move for move in moves if not is_outcome(move) and _races(move, case)]
    if objection is not None and len(racers) > MAX_RACERS:
        return Verdict.INCONCLUSIVE
    with Trial(cluster) as trial:
        for key in cluster.holds.by_key.keys() & {choice.pod.key, *latecomers}:
            trial.release_hold(key)
        show(trial, cluster, undone(rewound))
        objection = objection or object_to(choice, case.decider, now)
        if objection is None:
            return Verdict.AGREED
        if (
            objection.is_doubtful
            or len(racers) > MAX_RACERS
            or _was_stirred(case, objection, journal, bound_at)
            or _agrees_in_some_view(case, choice, racers, now)
        ):
            return Verdict.INCONCLUSIVE
    return Disagreement(choice, objection)


def _evicts(move: Move, choice: Choice) -> bool:
    before, after = move.before, move.after
    if choice.act is not Act.PREEMPTION or before is None or after is None:
        return False
    is_marked = after.preempted and not before.preempted
    return is_marked and after.node_name == choice.node and after.priority < choice.pod.priority


def _races(move: Move, case: Case) -> bool:
    """Of the later moves, it can have known only the binds of pods that were already waiting."""
    if move.number < case.number:
        return True
    was_waiting = move.waited_from is not None and move.waited_from <= case.number
    return was_waiting and move.at <= case.at + WINDOW_SECONDS


def _agrees_in_some_view(case: Case, choice: Choice, racers: list[Move], now: float) -> bool:
    """In each, nodes and other objects are as they are now: their watches may have lagged."""
    cluster = case.decider.cluster
    for size in range(len(racers) + 1):
        for flipped in combinations(racers, size):
            unseen = [move for move in flipped if move.number < case.number]
            foreseen = [(move.key, move.after) for move in flipped if move.number >= case.number]
            with Trial(cluster) as trial:
                show(trial, cluster, [*undone(unseen), *foreseen])
                if object_to(choice, case.decider, now) is None:
                    return True
    return False


def _was_stirred(case: Case, objection: Objection, journal: Journal, bound_at: float) -> bool:
    """Whether a node or an object on which the objection rests changed about then."""
    stirs = journal.stirs(case.undecided_at - WINDOW_SECONDS)
    if stirs is None:
        return True
    pod, plugins = case.choice.pod, objection.plugins
    subjects: set[str | Kind[Any]] = {case.choice.node, objection.node}
    subjects.update(kind for plugin in plugins for kind in plugin.watches)
    if pod.claimed_volumes or pod.device_claims:
        subjects.update(kind for plugin in case.decider.reserving for kind in plugin.watches)
    minds_any_node = any(isinstance(p, Plugin) and p.reads is Reads.CLUSTER for p in plugins)
    return any(
        stir.subject in subjects
        or (minds_any_node and isinstance(stir.subject, str) and not stir.nominee)
        for stir in stirs
        if not stir.nominee or _is_a_rivals_nomination(stir, case, bound_at)
    )


def _is_a_rivals_nomination(stir: Stir, case: Case, bound_at: float) -> bool:
    choice = case.choice
    if stir.nominee == choice.pod.key or stir.at < case.undecided_at:
        return False
    # A victim does not say for whom it was evicted.
    shares_victims = choice.act is Act.PREEMPTION and stir.subject == choice.node
    return stir.nominee_since <= case.at or (shares_victims and stir.at < bound_at)
