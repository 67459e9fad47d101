"""Whether a set of victims is within a pod's rights, and what it would cost."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import Footing, footing_of, gang_of
from scheduler.framework.overdraft import charged_for
from scheduler.framework.post_filter import PRIORITY_OFFSET, Cost, Plan, importance
from scheduler.framework.queues.rights import Rights, Title
from scheduler.model.gangs.membership import GangKey
from scheduler.model.groupings import DisruptionBudget
from scheduler.model.pod import Pod
from scheduler.state.queues.lodging import address_of
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share, Use

_NOT_A_BORROWER = 2**20  # outweighs any number of queues that dip


@dataclass(frozen=True, slots=True)
class Reclaim(Plan):
    """For a queue below its guarantee. The fewest victims are best, whatever their priority."""

    claim: str = ""
    short: frozenset[str] = frozenset()  # the resources that the victims are to free
    demerits: int = 0  # for victims that borrow nothing, and for queues left below their guarantee

    def cost(self) -> Cost:
        staying = [pod for pod in self.victims if pod.key not in self.leaving]
        priority_sum = sum(pod.priority + PRIORITY_OFFSET for pod in staying)
        oldest = min((pod.start_time for pod in staying), default=0.0)
        counts = len(staying), len(staying), self.jobs
        return Cost(self.budgets_broken, self.demerits, priority_sum, *counts, -oldest)


class Toll(NamedTuple):
    victims: list[Pod]  # with the rest of any gang that they break
    broken: frozenset[GangKey]
    rank: tuple[int, int, int]  # no larger set ranks lower: budgets, harm, then evictions


class _Dossier(NamedTuple):
    title: Title
    guards: list[Share]
    budgets: tuple[DisruptionBudget, ...]


class Assessor:
    """For the cluster as it is now: no trial may be under way that was not when this was made."""

    def __init__(self, attempt: Attempt, rights: Rights) -> None:
        self.rights, self._cluster = rights, rights.cluster
        self._heeds_gangs = attempt.heeds_gangs
        self._own_gang = gang_of(attempt.pod) if attempt.heeds_gangs else None
        self._dossiers: dict[str, _Dossier] = {}
        self._footings: dict[GangKey, Footing] = {}
        # Other pods' victims are as good as gone, though no use may show it yet.
        self._spoken_for: dict[Share, Use] = {}
        pods = self._cluster.pods.by_key
        for pod in (pods[key] for key in self._cluster.evicting if key in pods):
            lodging = self._cluster.shares.lodging(pod)
            for guard in () if pod.terminating or lodging.mistake else rights.guards_of(lodging):
                self._spoken_for.setdefault(guard, Use()).add(asked_by(pod.requests))

    def is_free(self, pod: Pod) -> bool:
        """It is leaving anyway."""
        return pod.terminating and pod.priority < self.rights.reach

    def may_go(self, pod: Pod) -> bool:
        """If its queue borrows enough."""
        return self._dossier(pod).title is not Title.NONE

    def toll(self, chosen: Sequence[Pod], short: Collection[str]) -> Toll | None:
        """None if they may not all go. `short` has the resources that they are to free."""
        staying = [pod for pod in chosen if not self.is_free(pod)]
        broken = self._broken_by(staying)
        fates = [[pod] for pod in staying if gang_of(pod) not in broken]
        fates += [list(footing.staying) for footing in broken.values()]
        evicted = [pod for together in fates for pod in together]
        if not all(map(self.may_go, evicted)) or (dips := self._dips(fates, short)) is None:
            return None
        overdrawn = self._overdrawn(evicted)
        if any(self._dossier(pod).title is Title.BORROWING for pod in overdrawn):
            return None
        if self.rights.claim:
            others = sum(self._dossier(pod).title is Title.LOWER for pod in evicted)
            harm = others * _NOT_A_BORROWER + dips
        else:
            harm = max((pod.priority for pod in evicted), default=-PRIORITY_OFFSET)
        victims = list({pod.key: pod for pod in (*chosen, *evicted)}.values())
        return Toll(victims, frozenset(broken), (len(overdrawn), harm, len(evicted)))

    def plan(self, node: str, toll: Toll, short: Collection[str]) -> Plan:
        victims = tuple(sorted(toll.victims, key=importance))
        leaving = frozenset(pod.key for pod in victims if self.is_free(pod))
        budgets, harm, _ = toll.rank
        facts = node, victims, budgets, leaving, frozenset[str](), toll.broken, len(toll.broken)
        claim = self.rights.claim
        return Reclaim(*facts, claim.name, frozenset(short), harm) if claim else Plan(*facts)

    def _dossier(self, pod: Pod) -> _Dossier:
        if (found := self._dossiers.get(pod.key)) is None:
            rights, title = self.rights, self.rights.title(address_of(pod))
            guards = []
            if title >= Title.BORROWING:
                guards = rights.guards_of(self._cluster.shares.lodging(pod))
            if (title is not Title.BORROWING and pod.priority >= rights.below) or (
                self._own_gang is not None and gang_of(pod) == self._own_gang
            ):
                title = Title.NONE
            budgets = charged_for(pod, self._cluster)
            found = self._dossiers[pod.key] = _Dossier(title, guards, budgets)
        return found

    def _broken_by(self, staying: Sequence[Pod]) -> dict[GangKey, Footing]:
        taken: dict[GangKey, list[Pod]] = {}
        for pod in staying if self._heeds_gangs else ():
            if pod.gang and pod.key not in self._cluster.evicting:
                taken.setdefault(pod.gang.gang, []).append(pod)
        for gang in taken.keys() - self._footings.keys():
            self._footings[gang] = footing_of(gang, self._cluster)
        footings = ((gang, self._footings[gang]) for gang in taken)
        return {gang: each for gang, each in footings if each.is_broken_by(taken[gang])}

    def _dips(self, fates: list[list[Pod]], short: Collection[str]) -> int | None:
        """How many queues end below a guarantee. None if one is within it before its last loss."""
        left: dict[Share, Use] = {}
        for pod in (pod for together in fates for pod in together):
            for guard in self._dossier(pod).guards:
                if guard not in left:
                    left[guard] = Use(guard.settled)
                    left[guard].add(self._spoken_for.get(guard, {}).items(), -1)
                if pod.key in self._cluster.evicting:  # its own preemptor may yet let it stay
                    left[guard].add(asked_by(pod.requests))
        if not left:
            return 0
        before = {guard: Use(use) for guard, use in left.items()}
        for together in sorted(fates, key=self._turn):
            asks: dict[Share, Use] = {}
            for pod in together:
                for guard in self._dossier(pod).guards:
                    asks.setdefault(guard, Use()).add(asked_by(pod.requests))
            for guard, asked in asks.items():
                if not self.rights.borrows(guard, left[guard], asked, short):
                    return None
                left[guard].add(asked.items(), -1)
        dipping = {
            guard
            for guard, use in left.items()
            for name, guaranteed in guard.guaranteed.items()
            if use.get(name, 0) < min(guaranteed, before[guard].get(name, 0))
        }
        protected = (pod for each in fates for pod in each if self.rights.is_protected(pod))
        if dipping and any(dipping.intersection(self._dossier(pod).guards) for pod in protected):
            return None
        return len(dipping)

    def _turn(self, together: list[Pod]) -> tuple[bool, float]:
        """Only the last may take a queue below its guarantee: the largest not yet doomed."""
        return together[0].key not in self._cluster.evicting, sum(
            pod.requests.amount(name) / amount
            for pod in together
            for guard in self._dossier(pod).guards[:1]
            for name, amount in guard.guaranteed.items()
        )

    def _overdrawn(self, evicted: Sequence[Pod]) -> list[Pod]:
        drawn: Counter[str] = Counter()
        beyond, debits = [], self._cluster.debits
        for pod in evicted:
            budgets = [(each, debits.get(each.key, {})) for each in self._dossier(pod).budgets]
            drawn.update(each.key for each, owed in budgets if pod.uid not in owed)
            if any(
                drawn[each.key] + len(owed) > each.disruptions_allowed for each, owed in budgets
            ):
                beyond.append(pod)
        return beyond


def is_within_rights(attempt: Attempt, plan: Plan) -> bool:
    """For a plan that was made earlier, or that an extender has changed."""
    if attempt.rights is None:
        return plan.victims[0].priority < attempt.evicts_below
    short = plan.short if isinstance(plan, Reclaim) else ()
    return Assessor(attempt, attempt.rights).toll(plan.victims, short) is not None
