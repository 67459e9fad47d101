"""Victims for a whole party, or for none of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from msgspec.structs import replace

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.breaking import broken_by, gang_of
from scheduler.framework.gangs.domains import allowed, gathered
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.seating import best_row, fits_at, take_seat
from scheduler.framework.gangs.shapes import Freed, Shape
from scheduler.framework.overdraft import overdrawn_by
from scheduler.framework.post_filter import Plan, importance
from scheduler.framework.queues.toll import is_within_rights
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.pod import Pod
from scheduler.state.by_priority import ByPriority
from scheduler.state.gangs import Domain
from scheduler.state.trial import Trial

MAX_PREEMPTIONS = 2000  # for one gang, so that deciding never outlasts the Lease
_DOMAINS_TRIED, _DOMAINS_COMPARED = 16, 4
_PLANS_AT_ONCE = 64


@dataclass
class Clearance:
    seats: list[Seat] = field(default_factory=list)
    victims: list[Seat] = field(default_factory=list)
    budgets_broken: int = 0
    broken: frozenset[GangKey] = frozenset()

    def as_plan(self, node: str = "") -> Plan:
        pods = sorted((each.pod for each in self.victims), key=importance)
        return Plan(
            node, tuple(pods), self.budgets_broken, broken=self.broken, jobs=len(self.broken)
        )


def evicts_below(party: Party) -> int | None:
    """A priority that every victim stays under. None if it evicts nothing."""
    if not party.decider.profile.preempts or not all(pod.may_preempt for pod in party.members):
        return None
    return party.rights.reach if party.rights else party.below


def evictable(party: Party, limit: int) -> Freed:
    cluster = party.decider.cluster
    if (rights := party.rights) and not rights.are_just_priority():
        candidates = cache(rights.candidates)
        return cache(lambda resource: rights.freed(candidates(), resource))
    tally = cluster.pods.tally(ByPriority)
    return cache(lambda resource: tally.below(limit, resource, cluster.nodes.capacity))


def preempt(party: Party, limit: int) -> Clearance | None:
    freed = evictable(party, limit)
    for domains in chain([allowed(party, freed, by_claims=True)], gathered(party, freed)):
        if (clearance := _preempt_in(domains, party, limit)) is not None:
            return clearance
    return None


def _preempt_in(domains: list[Domain], party: Party, limit: int) -> Clearance | None:
    """Domains with the most free room are tried first, and the cheapest of a few wins."""
    cluster, found = party.decider.cluster, []
    if len(domains) > 1:
        column = cluster.nodes.column(domains[0][-1][0])
        free = dict(zip(column.values, party.spare(column.codes).tolist(), strict=False))
        domains.sort(key=lambda domain: -max(free[value] for value in domain[-1][1]))
    orders = [party.hardest_first]
    if party.choosiest_first != party.hardest_first:  # one may take the only node of another
        orders.append(party.choosiest_first)
    affordable = max(1, MAX_PREEMPTIONS // len(party.members))
    for domain in domains[: min(_DOMAINS_TRIED, affordable + 1)]:
        for order in orders:
            with party.confined_to(domain), Trial(cluster) as trial:
                if (clearance := _clear(party, order, limit, trial)) is not None:
                    found.append(_with_reprieves(party, clearance))
                    break
        if len(found) >= min(_DOMAINS_COMPARED, affordable):
            break
    for each in found:  # now that the budgets are as they were, and the reprieves are known
        each.budgets_broken = len(overdrawn_by(each.as_plan().victims, cluster))
    harmless = next((each for each in found if not each.victims), None)
    return harmless or min(found, key=lambda each: each.as_plan().cost(), default=None)


def _clear(party: Party, order: list[Pod], limit: int, trial: Trial) -> Clearance | None:
    clearance, preemptions, at_once = Clearance(), 0, _PLANS_AT_ONCE
    in_hand: dict[Shape, list[Plan]] = {}
    left = order
    for _ in range(2):  # one may need another's company
        tried, left, hopeless = left, [], set()
        for at, pod in enumerate(tried):
            shape = party.shape_of[pod.key]
            row = None if shape in hopeless else best_row(party, pod)
            if row is None and shape not in hopeless and preemptions < MAX_PREEMPTIONS:
                plans = in_hand.setdefault(shape, [])
                if plan := _next_plan(party, pod, limit, plans, min(len(tried) - at, at_once)):
                    row, preemptions = _carry_out(party, plan, clearance, trial), preemptions + 1
                    at_once = 1 if plan.broken else _PLANS_AT_ONCE
                    if plan.broken:  # the room that it leaves changes what other nodes cost
                        in_hand.clear()
            if row is None:
                hopeless.add(shape)
                left.append(pod)
            else:
                take_seat(party, Seat(pod, row), trial)
                clearance.seats.append(Seat(pod, row))
        if not left:
            return clearance
    return None


def _next_plan(party: Party, pod: Pod, limit: int, in_hand: list[Plan], wanted: int) -> Plan | None:
    """Plans that cost the same are found together, since each search looks at every node."""
    cluster = party.decider.cluster
    with party.decider.attempting(pod, party.now) as attempt:
        if not isinstance(attempt, Attempt):
            return None
        attempt.rights = party.rights
        attempt.evicts_below = party.rights.below if party.rights else limit
        while in_hand:
            if _still_works(attempt, plan := in_hand.pop()):
                return plan
        evicting = party.decider.profile.evicting
        plans = evicting.plans(attempt, wanted, frozenset()) if evicting else []
        party.effort.steps += attempt.effort
        if not plans:
            return None
        first, *others = sorted(plans, key=Plan.cost)
        budgets = cluster.objects(DISRUPTION_BUDGET)
        in_hand += [
            each
            for each in reversed(others)
            if each.cost()[:4] == first.cost()[:4]
            and not each.jobs
            and not any(budgets.selecting(victim) for victim in each.victims)
        ]
        return first


def _still_works(attempt: Attempt, plan: Plan) -> bool:
    cluster = attempt.cluster
    if any(victim.key not in cluster.pods.by_key for victim in plan.victims):
        return False
    if broken_by(plan.victims, cluster):  # another plan has had the spares
        return False
    if attempt.rights and not is_within_rights(attempt, plan):  # or the borrowed room
        return False
    with Trial(cluster) as trial:
        for victim in plan.victims:
            trial.remove(victim.key)
        return attempt.filtering.fits(cluster.nodes.row_of[plan.node])


def _carry_out(party: Party, plan: Plan, clearance: Clearance, trial: Trial) -> int:
    """Budgets are drawn down too, or every member would count on the same allowance."""
    cluster = party.decider.cluster
    clearance.broken |= plan.broken
    for victim in plan.victims:
        clearance.victims.append(Seat(victim, cluster.pods.row_of[victim.key]))
        trial.remove(victim.key)
        for budget in cluster.objects(DISRUPTION_BUDGET).selecting(victim):
            if budget.disruptions_allowed > 0 and victim.name not in budget.disrupted_pods:
                drawn = replace(budget, disruptions_allowed=budget.disruptions_allowed - 1)
                trial.set_object(DISRUPTION_BUDGET, drawn)
    return cluster.nodes.row_of[plan.node]


def _with_reprieves(party: Party, clearance: Clearance) -> Clearance:
    """A later member's victims may have left room that makes an earlier one's needless."""
    cluster, doomed = party.decider.cluster, list[Seat]()
    members = {seat.pod.key for seat in clearance.seats}
    with Trial(cluster) as reprieves:
        for together in _fates(clearance):
            trial = reprieves.inner()
            for victim in together:
                trial.place(*victim)
            rows = dict.fromkeys(victim.row for victim in together)
            there = [Seat(p, row) for row in rows for p in cluster.pods.on(row) if p.key in members]
            if not all(fits_at(party, seat) or _moves(party, seat.pod, trial) for seat in there):
                trial.undo()
                doomed += together
        seats = [Seat(pod, cluster.pods.row_of[pod.key]) for pod, _ in clearance.seats]
        if len(doomed) < len(clearance.victims) and all(fits_at(party, seat) for seat in seats):
            gangs = {gang_of(each.pod) for each in doomed}
            return Clearance(seats, doomed, broken=clearance.broken & gangs)
    return clearance


def _moves(party: Party, pod: Pod, trial: Trial) -> bool:
    """One that has been given volumes or devices is tied to its row."""
    if pod.claimed_volumes or pod.device_claims or (row := best_row(party, pod)) is None:
        return False
    trial.remove(pod.key)
    trial.place(pod, row)
    return True


def _fates(clearance: Clearance) -> Iterator[list[Seat]]:
    """Those that stay or go as one, the dearest first."""
    together: dict[object, list[Seat]] = {}
    for victim in sorted(clearance.victims, key=lambda each: importance(each.pod)):
        gang = gang_of(victim.pod)
        together.setdefault(gang if gang in clearance.broken else victim.pod.key, []).append(victim)
    return iter(sorted(together.values(), key=lambda each: (-each[0].pod.priority, -len(each))))
