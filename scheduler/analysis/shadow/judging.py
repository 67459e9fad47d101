"""One choice against the cluster as it is now. None means that Berth could have made it too."""

import numpy as np

from scheduler.analysis.shadow.choices import Act, Choice, Objection, listing
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Held, NoRoom, describe_failure
from scheduler.framework.delay import delay_of, waited_before
from scheduler.framework.plugin import Hold, Reads
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster


def object_to(choice: Choice, decider: Decider, now: float) -> Objection | None:
    try:
        with decider.attempting(choice.pod, now) as attempt:
            if isinstance(attempt, Held):
                return _held(choice, attempt)
            # Every node, whatever sample the profile takes: no two samples are alike.
            feasible = attempt.feasible()
            if choice.act is Act.BIND:
                nearer = _to_distance(choice.node, decider, attempt, feasible, now)
                return nearer or _to_bind(choice.node, attempt, feasible)
            if len(feasible):
                node = _name(attempt, attempt.best(feasible))
                how = " without evicting" if choice.act is Act.PREEMPTION else ""
                return Objection(f"Berth would take {node}{how}", node)
            return _to_no_room(choice, decider, attempt)
    except Exception as error:  # as in `berth run`, it fails only this pod
        text = describe_failure(error)
        return _held(choice, Held(Hold(text), text))


def _held(choice: Choice, held: Held) -> Objection | None:
    if choice.act is Act.REFUSAL:
        return None
    plugins = (held.runner.plugin,) if held.runner else ()
    return Objection(f"Berth would leave it pending: {held.message}", plugins=plugins)


def _to_distance(
    node: str, decider: Decider, attempt: Attempt, feasible: Ints, now: float
) -> Objection | None:
    pod, row = attempt.pod, attempt.cluster.nodes.row_of.get(node, -1)
    if attempt.nearness is None or row not in feasible or attempt.fits_where_nominated():
        return None
    plugins, nearest = (attempt.nearness.plugin,), decider.candidates(attempt)
    if not pod.gang and (delay := delay_of(attempt, int(nearest[0]), waited_before(pod, now))):
        return Objection(f"Berth would wait for {delay.wanted}", plugins=plugins)
    if row in nearest:
        return None
    better = _name(attempt, attempt.best(nearest))
    return Objection(f"Berth would take {better}, which is nearer its data", better, plugins)


def _to_bind(node: str, attempt: Attempt, feasible: Ints) -> Objection | None:
    cluster = attempt.cluster
    if cluster.node(node) is None:
        return Objection("Berth knows no such node", is_doubtful=True)
    row = cluster.nodes.row_of[node]
    if row not in feasible:
        return _refusing(row, attempt, feasible)
    if attempt.fits_where_nominated():
        nominated = attempt.pod.nominated_node
        return Objection(f"Berth would take {nominated}, for which it is nominated", nominated)
    if row in attempt.shortlist(feasible, attempt.total_scores(feasible)):
        return None
    best = attempt.best(feasible)
    ours, theirs = np.searchsorted(feasible, (best, row))
    leads = [
        (runner.plugin, int(scores[ours] - scores[theirs]))
        for runner, scores in attempt.weighted_scores(feasible)
        if not isinstance(scores, int) and scores[ours] != scores[theirs]
    ]
    leads.sort(key=lambda each: -each[1])
    points = {plugin.name: lead for plugin, lead in leads}
    if (total := sum(points.values())) <= 0:
        return None
    terms = ", ".join(f"{name} {lead:+}" for name, lead in points.items())
    better = _name(attempt, best)
    text = f"Berth would take {better}, which scores {total} more ({terms})"
    return Objection(text, better, tuple(plugin for plugin, _ in leads), points)


def _refusing(row: int, attempt: Attempt, feasible: Ints) -> Objection:
    refusals = [each for each in attempt.diagnosis.every if each.rows[row]]
    reasons = dict.fromkeys(f"{each.runner.plugin.name}: {each.reason.text}" for each in refusals)
    plugins = tuple({each.runner: each.runner.plugin for each in refusals}.values())
    node = _name(attempt, attempt.best(feasible)) if len(feasible) else ""
    instead = f"would take {node}" if node else "has no other"
    return Objection(
        f"Berth refuses that node ({'; '.join(reasons)}), and {instead}",
        node,
        plugins,
        is_firm=any(plugin.reads is Reads.NODE for plugin in plugins),
    )


def _to_no_room(choice: Choice, decider: Decider, attempt: Attempt) -> Objection | None:
    refusal = decider.refuse(attempt)
    plan = refusal.plan if isinstance(refusal, NoRoom) else None
    evicting = tuple(each for each in decider.profile.post_filters if each.evicts)
    if plan is None:
        if choice.act is Act.REFUSAL:
            return None
        return Objection(f"Berth would evict nothing: {refusal.message}", plugins=evicting)
    cluster, is_doubtful = attempt.cluster, False
    if choice.act is Act.PREEMPTION:
        if cluster.node(choice.node) is None:
            return Objection("Berth knows no such node", is_doubtful=True)
        row = cluster.nodes.row_of[choice.node]
        there = evicting[0].make_room_on(attempt, row, frozenset())
        if there and there.cost() == plan.cost() and _are_alike(there, choice.victims, cluster):
            return None
        rows = {row, cluster.nodes.row_of[plan.node]}
        is_doubtful = there is not None and any(
            _order_matters(choice.pod, cluster, r) for r in rows
        )
    victims = listing(frozenset(each.key for each in plan.victims))
    text = f"Berth would evict {victims} on {plan.node}"
    return Objection(text, plan.node, evicting, is_doubtful=is_doubtful)


def _are_alike(plan: Plan, victims: frozenset[str], cluster: Cluster) -> bool:
    """The eviction of a pod that is leaving anyway may not show."""

    def ranks(pods: list[Pod]) -> list[tuple[int, float]]:
        is_shown = (pod for pod in pods if not (pod.terminating or pod.preempted))
        return sorted(importance(pod)[:2] for pod in is_shown)

    known = cluster.pods.by_key
    theirs = ranks([known[key] for key in victims if key in known])
    return not victims or ranks(list(plan.victims)) == theirs


def _order_matters(preemptor: Pod, cluster: Cluster, row: int) -> bool:
    """kube-scheduler spares equally important pods in no set order."""
    sizes: dict[tuple[int, float], object] = {}
    return any(
        sizes.setdefault(importance(pod)[:2], pod.requests) != pod.requests
        for pod in cluster.pods.on(row)
        if pod.priority < preemptor.priority
    )


def _name(attempt: Attempt, row: int) -> str:
    return attempt.cluster.nodes.names[row]
