"""The victims on one node where gangs run, found by a trial with the real filters."""

from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import gang_of
from scheduler.framework.overdraft import overdrawn_by
from scheduler.framework.plugin import Reads
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.bounds import shortfalls_of
from scheduler.plugins.preemption.gangs.stakes import Stake, Stakes
from scheduler.plugins.preemption.lineup import Entry, line_up
from scheduler.state.trial import Trial


@dataclass(slots=True)
class _Unit:
    """Pods of one node that stay or go together."""

    stake: Stake | None
    is_guarded: bool
    pods: list[Pod] = field(default_factory=list)

    def dearness(self) -> tuple[bool, int, int]:
        """The bounds order units in the same way."""
        if self.stake is None:
            return self.is_guarded, self.pods[0].priority, 0
        return self.is_guarded, self.stake.rank, len(self.stake.pods)


def is_fellow(attempt: Attempt, pod: Pod) -> bool:
    return pod.gang is not None and pod.gang.gang == gang_of(attempt.pod)


def find_among_gangs(
    attempt: Attempt, stakes: Stakes, row: int, doomed: Set[str] = frozenset()
) -> Plan | None:
    entries = [
        each
        for each in line_up(attempt.cluster, row)
        if each.pod.priority < attempt.evicts_below and not is_fellow(attempt, each.pod)
    ]
    plan = _find(attempt, row, entries, stakes.by_member, doomed)
    if (plan is None or plan.broken) and (swapped := _with_best_spares(attempt, stakes, entries)):
        other = _find(attempt, row, entries, swapped, doomed)
        return min(filter(None, (plan, other)), key=Plan.cost, default=None)
    return plan


def _with_best_spares(attempt: Attempt, stakes: Stakes, entries: list[Entry]) -> dict[str, Stake]:
    """The stakes if the spares are the members most in the way. Empty if they are already."""
    pods = [each.pod for each in reversed(entries)]
    usual = {pod.key: stakes.by_member[pod.key] for pod in pods if pod.key in stakes.by_member}
    contested = {
        stake.breaks: stake
        for stake in usual.values()
        if stake.breaks and stakes.footings[stake.breaks].spare
    }
    if not contested:
        return {}
    cluster, shares = attempt.cluster, dict.fromkeys((pod.key for pod in pods), 0.0)
    row = cluster.pods.row_of[pods[0].key]
    for amount, of in shortfalls_of(attempt)[0]:
        for pod in pods if (need := int(amount[row])) > 0 else ():
            frees = pod.request(of) if isinstance(of, str) else pod.key in of.keys
            shares[pod.key] += min(frees / need, 1)
    swapped = dict(usual)
    for gang, stake in contested.items():
        staying = {pod.key for pod in stake.pods}
        there = sorted((p for p in pods if p.key in staying), key=lambda p: -shares[p.key])
        swapped.update((pod.key, stake) for pod in there)
        for spare in stakes.footings[gang].spares(there):
            del swapped[spare.key]
    return {} if swapped == usual else swapped


def _find(
    attempt: Attempt, row: int, entries: list[Entry], stakes: Mapping[str, Stake], doomed: Set[str]
) -> Plan | None:
    limit, evicting = attempt.evicts_below, attempt.cluster.evicting
    marked = {each.pod.key for each in entries if each.guarded_above < limit}
    units: dict[object, _Unit] = {}
    for pod, _, _ in entries:
        if (stake := stakes.get(pod.key)) is None:
            units[pod.key] = _Unit(None, pod.key in marked, [pod])
        elif stake.pods[0].priority < limit:
            units.setdefault(stake, _Unit(stake, bool(stake.overdrawn))).pods.append(pod)
    guarded_gangs = {
        pod.gang.gang
        for pod, _, _ in entries
        if pod.gang and pod.key in marked and not (pod.terminating or pod.key in evicting)
    }
    for unit in units.values():  # so that a gang has its turn before any of its spares
        if unit.stake:
            unit.is_guarded |= (unit.stake.breaks in guarded_gangs) or unit.pods[0].key in marked
    offered = sorted(units.values(), key=_Unit.dearness, reverse=True)
    while lost := _put_back(attempt, row, offered, doomed):
        taken = [unit.stake for unit in lost if unit.stake]
        by_key = {pod.key: pod for unit in lost for pod in (unit.stake or unit).pods}
        victims = sorted(map(attempt.cluster.pods.by_key.__getitem__, by_key), key=importance)
        if needed := _needed_elsewhere(attempt, row, victims, taken):
            offered = [unit for unit in offered if unit.stake not in needed]
            continue
        broken = frozenset(stake.breaks for stake in taken if stake.breaks)
        guarded = marked & by_key.keys()
        if broken:
            guarded |= overdrawn_by(victims, attempt.cluster)
        node = attempt.cluster.nodes.names[row]
        return Plan(node, tuple(victims), len(guarded), broken=broken, jobs=len(taken))
    return None


def _put_back(attempt: Attempt, row: int, units: list[_Unit], doomed: Set[str]) -> list[_Unit]:
    """Gives those that cannot stay, and none if the pod does not fit without them all."""
    lost: list[_Unit] = []
    gone: set[str] = set()  # with a gang that is broken, its spares go too
    with Trial(attempt.cluster) as trial:
        for unit in units:
            for pod in unit.pods:
                trial.remove(pod.key)
        if not units or not attempt.filtering.fits(row):
            return []
        for unit in units:
            if unit.pods[0].key in gone:
                continue
            back = trial.inner()
            for pod in unit.pods:
                back.place(pod, row)
            if any(pod.key in doomed for pod in unit.pods) or not attempt.filtering.fits(row):
                back.undo()
                lost.append(unit)
                gone.update(pod.key for pod in (unit.stake or unit).pods)
    return lost


def _needed_elsewhere(
    attempt: Attempt, row: int, victims: list[Pod], taken: Collection[Stake]
) -> list[Stake]:
    """The gangs without which the pod would not fit, as by its affinity or its spread."""
    cluster = attempt.cluster
    wide = [
        (runner.plugin.minds, key)
        for runner, key in attempt.filtering.filters
        if runner.plugin.reads is Reads.CLUSTER
    ]
    minded = [
        stake
        for stake in taken
        if any(minds(key, pod, cluster) for minds, key in wide for pod in stake.pods)
    ]
    if not minded:
        return []
    with Trial(cluster) as trial:
        for pod in victims:
            trial.remove(pod.key)
        return [] if attempt.filtering.fits(row) else minded
