"""What a running gang can lose, and who else goes when it loses more."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.terms import Terms, role_of, terms_of
from scheduler.framework.overdraft import overdrawn_by
from scheduler.framework.post_filter import Plan, importance
from scheduler.model.gangs.membership import GangKey
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import PlacedMembers


def meets_gangs(attempt: Attempt) -> bool:
    return attempt.heeds_gangs and bool(attempt.cluster.pods.tally(PlacedMembers).by_gang)


def is_leader(pod: Pod) -> bool:
    return pod.gang is not None and pod.gang.is_leader


def gang_of(pod: Pod) -> GangKey | None:
    return pod.gang.gang if pod.gang else None


class Terminating:
    """A tally of the members that PlacedMembers leaves out."""

    def __init__(self) -> None:
        self.by_gang: dict[GangKey, dict[str, Pod]] = {}

    def add(self, pod: Pod, row: int) -> None:
        if pod.gang and pod.terminating:
            self.by_gang.setdefault(pod.gang.gang, {})[pod.key] = pod

    def remove(self, pod: Pod, row: int) -> None:
        if pod.gang and pod.terminating:
            del self.by_gang[pod.gang.gang][pod.key]
            if not self.by_gang[pod.gang.gang]:
                del self.by_gang[pod.gang.gang]


class Footing(NamedTuple):
    staying: tuple[Pod, ...]  # the most important first
    leaving: tuple[Pod, ...]
    spare: float = math.inf  # there is no minimum to keep
    spare_by_role: Mapping[str, int] = {}
    is_job: bool = False  # its terms can be read and it is not ending, so a leader takes all along

    def spares(self, in_order: Iterable[Pod]) -> list[Pod]:
        """The first of these staying members that can go together."""
        left, taken = dict(self.spare_by_role), list[Pod]()
        for pod in in_order if self.spare else ():
            role = role_of(pod)
            if len(taken) < self.spare and not is_leader(pod) and left.get(role, 1) > 0:
                taken.append(pod)
                if role in left:
                    left[role] -= 1
        return taken

    def is_broken_by(self, taken: Collection[Pod]) -> bool:
        return self.is_job and len(self.spares(taken)) < len(taken)


def footing_of(gang: GangKey, cluster: Cluster) -> Footing:
    pods = cluster.pods
    placed = [pods.by_key[key] for key in pods.tally(PlacedMembers).of(gang).by_key]
    staying = tuple(sorted((p for p in placed if p.key not in cluster.evicting), key=importance))
    leaving = (
        *(pod for pod in placed if pod.key in cluster.evicting),
        *(pods.by_key[key] for key in pods.tally(Terminating).by_gang.get(gang, ())),
    )
    is_ending = any(map(is_leader, leaving)) and not any(map(is_leader, staying))
    if is_ending or (surplus := _surplus(gang, staying, cluster)) is None:
        return Footing(staying, leaving)
    if _is_short(surplus):
        return Footing(staying, leaving, is_job=True)
    return Footing(staying, leaving, *surplus, is_job=True)


def _surplus(
    gang: GangKey, members: Collection[Pod], cluster: Cluster
) -> tuple[int, dict[str, int]] | None:
    """Over its minimum, and over each role's. Members that have succeeded count."""
    strictest = max((p.gang for p in members if p.gang), key=lambda m: m.size, default=None)
    if strictest is None or not isinstance(terms := terms_of(strictest, cluster), Terms):
        return None
    roles = Counter(map(role_of, members))
    if (roster := cluster.gangs.by_key.get(gang)) is not None:
        roles.update(roster.succeeded.roles)
    return roles.total() - terms.minimum, {role: roles[role] - n for role, n in terms.roles}


def _is_short(surplus: tuple[int, dict[str, int]] | None) -> bool:
    return surplus is not None and min([surplus[0], *surplus[1].values()]) < 0


def broken_by(victims: Iterable[Pod], cluster: Cluster) -> dict[GangKey, Footing]:
    taken: dict[GangKey, list[Pod]] = {}
    for pod in victims:
        if pod.gang and not pod.terminating and pod.key not in cluster.evicting:
            taken.setdefault(pod.gang.gang, []).append(pod)
    footings = {gang: footing_of(gang, cluster) for gang in taken}
    return {gang: each for gang, each in footings.items() if each.is_broken_by(taken[gang])}


def half_evicted(victims: Iterable[Pod], limit: int, cluster: Cluster) -> dict[GangKey, Footing]:
    """Those of their gangs that preemption has taken below the minimum, and that can all go."""
    found = {}
    for gang in dict.fromkeys(pod.gang.gang for pod in victims if pod.gang):
        footing = footing_of(gang, cluster)
        staying, preempted = footing.staying, [pod for pod in footing.leaving if pod.preempted]
        if (
            _is_short(_surplus(gang, staying, cluster))
            and not _is_short(_surplus(gang, [*staying, *preempted], cluster))
            and staying[0].priority < limit
        ):
            found[gang] = footing
    return found


def with_all_of(gangs: Mapping[GangKey, Footing], plan: Plan, cluster: Cluster) -> Plan:
    if not gangs:
        return plan
    members = (pod for footing in gangs.values() for pod in footing.staying)
    victims = sorted({pod.key: pod for pod in (*plan.victims, *members)}.values(), key=importance)
    return replace(
        plan,
        victims=tuple(victims),
        budgets_broken=max(plan.budgets_broken, len(overdrawn_by(victims, cluster))),
        broken=plan.broken.union(gangs),
    )
