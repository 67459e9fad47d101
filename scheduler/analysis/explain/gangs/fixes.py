"""Changes after which a whole gang starts. It is decided again to prove each."""

from contextlib import suppress
from itertools import count, islice

from scheduler.analysis.explain.answers import Fix, Step
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.fixes import MAX_FIXES, smallest_remedies
from scheduler.analysis.explain.fixes.changes import changes_of
from scheduler.analysis.explain.fixes.proof import rehearsing
from scheduler.analysis.explain.fixes.proposals import ADD_NODE, Proposal, models_for_new_nodes
from scheduler.analysis.explain.gangs.seats import partly_placed
from scheduler.analysis.explain.grouping import group
from scheduler.analysis.explain.obstacles import find_obstacles
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.analysis.gangs.muster import Muster
from scheduler.analysis.new_nodes import nodes_like
from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.deciding import Crowded, Seated
from scheduler.framework.plugin import PodError
from scheduler.model.amounts import counted

MAX_NEW_NODES = 1000
_FOR_PODS_TO_COME = 128  # nothing says how many those are


def gang_fixes(case: Case, gang: Muster, decision: Crowded) -> tuple[list[Fix], str]:
    """Also the new nodes among them, such as "2 more nodes like n3", or nothing."""
    names, singles = case.world.cluster.nodes.names, list[Proposal]()
    with partly_placed(case, decision.party) as (seats, _, left_over):
        models = list(dict.fromkeys(names[seat.row] for seat in seats))[:2]
        if left_over is not None:
            models, case = _models(left_over) + models, left_over
            singles = smallest_remedies(left_over) if left_over.document else []
    fixes = [
        _fix(case, node, remedies)
        for node, remedies in singles
        if all(each.lever != ADD_NODE for each in remedies) and _starts(case, gang, remedies)
    ]
    if case.only is not None or not (adding := _fewest_nodes(case, gang, models)):
        return fixes, ""
    model, number = adding
    fix = _fix(case, _new_names(case, 1)[0], [_adding(case, model, number)])
    return [*fixes[: MAX_FIXES - 1], fix], f"{counted(number, 'more node')} like {model}"


def _fix(case: Case, node: str, remedies: list[Remedy]) -> Fix:
    changes = changes_of(case, remedies)
    is_for_one = any(each.kind == "Pod" and each.action == "patch" for each in changes)
    steps = [Step(each.text) for each in remedies]
    if is_for_one:
        steps[0] = Step(f"for {case.pod.key}, {steps[0].text}")
    return Fix(node, steps, changes)


def _models(case: Case) -> list[str]:
    with case.attempting() as attempt:
        if not isinstance(attempt, Attempt):
            return []
        groups = group(find_obstacles(case, attempt), attempt.cluster.nodes.names)
        return models_for_new_nodes(case, groups)


def _starts(case: Case, gang: Muster, remedies: list[Remedy]) -> bool:
    """With no eviction. A remedy for one member may be to remove another, which has no node."""
    placed = case.world.cluster.pods.by_key
    if any(key not in placed for key in Draft(case, remedies).removed_pods):
        return False
    with suppress(PodError), rehearsing(case, remedies) as changed:
        waiting = [changed.pod if pod.key == case.pod.key else pod for pod in gang.waiting]
        decision = gang._replace(waiting=waiting).decide(case.decider, case.world.now)
        return isinstance(decision, Seated)
    return False


def _fewest_nodes(case: Case, gang: Muster, models: list[str]) -> tuple[str, int] | None:
    most = min(gang.need.members + _FOR_PODS_TO_COME * bool(gang.terms.resources), MAX_NEW_NODES)
    best = None
    for model in dict.fromkeys(models):
        if most and (number := _fewest_like(case, gang, model, most)):
            best, most = (model, number), number - 1
    return best


def _fewest_like(case: Case, gang: Muster, model: str, most: int) -> int | None:
    def will_do(number: int) -> bool:
        return _starts(case, gang, [_adding(case, model, number)])

    if not will_do(most):
        return None
    failing, enough = 0, most
    while enough - failing > 1:
        middle = (failing + enough) // 2
        failing, enough = (failing, middle) if will_do(middle) else (middle, enough)
    return enough


def _new_names(case: Case, number: int) -> list[str]:
    taken = case.world.snapshot.of("Node")
    return list(islice((each for n in count(1) if (each := f"new-node-{n}") not in taken), number))


def _adding(case: Case, model: str, number: int) -> Remedy:
    def apply(draft: Draft) -> None:
        for node, *companions in nodes_like(draft.snapshot, model, _new_names(case, number)):
            name = node["metadata"]["name"]
            draft.nodes[name], draft.models[name] = node, model
            draft.companions += companions

    return Remedy.plain(ADD_NODE, f"add {counted(number, 'node')} like {model}", 4, apply)
