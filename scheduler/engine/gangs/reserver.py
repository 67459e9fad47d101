"""One reservation at a time, for the job of the highest priority that has waited longest."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heappush
from itertools import count

from msgspec.structs import replace as replace_in

from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Decision, NoRoom
from scheduler.framework.gangs.contracts import ReservationRules, reservation_rules
from scheduler.framework.gangs.foresight import reserve
from scheduler.framework.gangs.party import Effort, Party
from scheduler.framework.gangs.terms import Terms
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.set_aside import SET_ASIDE, SetAside
from scheduler.state.trial import Trial

_REPLAN_SECONDS = 30.0  # a plan, or the finding that there is none, stands this long
_LONGEST_RESPITE = 600.0  # of a claimant for which no plan is found, time after time
_MAX_HOPELESS = 4096
# After a search in vain. They are many times what it takes, so that pods are tried meanwhile.
_PAUSE, _PAUSE_PER_POD = 0.01, 0.0002
_SHORTEST_GAP = 1.0
_NODES = Changed.NODE | Changed.NODE_GONE


@dataclass(eq=False, slots=True)
class _Claimant:
    party: Party
    terms: Terms | None
    rules: ReservationRules
    since: float
    priority: int
    entry: tuple[int, float, int] | None = None  # its place in line, while it has one
    respite: float = 0.0
    not_before: float = -math.inf
    lends_until: float = math.inf  # the earliest start that its reservation has foreseen

    def rank(self) -> tuple[int, float]:
        return -self.priority, self.since


class Reserver:
    def __init__(self, view: View, timers: Timers) -> None:
        self._view, self._timers = view, timers
        self._claimants: dict[Hashable, _Claimant] = {}
        self._line: list[tuple[int, float, int]] = []  # a heap; may list those that have left
        self._in_line: dict[int, _Claimant] = {}
        self._serials = count()
        self._hopeless: dict[Hashable, tuple[int, float]] = {}
        self._holder: _Claimant | None = None
        self._aside: SetAside | None = None
        self._nodes: set[str] = set()  # of the reservation
        self._planned_at, self._is_stale = -math.inf, False
        self._expired: dict[_Claimant, None] = {}  # with no room freed since
        self._paused_until = -math.inf

    def refused(
        self,
        holder: Hashable,
        party: Party,
        terms: Terms | None,
        rules: ReservationRules,
        since: float,
    ) -> None:
        priority = min(pod.priority for pod in party.members)
        fresh = _Claimant(party, terms, rules, since, priority)
        claimant = self._claimants.setdefault(holder, fresh)
        claimant.party, claimant.terms, claimant.priority = party, terms, priority
        if claimant is self._holder:
            self._is_stale |= self._timers.now >= self._planned_at + _REPLAN_SECONDS
        elif claimant.entry is None and claimant not in self._expired:
            self._join_when_due(claimant)

    def pod_concluded(self, pending: Pending, decision: Decision | None) -> None:
        pod, decider = pending.pod, pending.decider
        rules = reservation_rules(decider.profile)
        is_stuck = isinstance(decision, NoRoom) and pod.key not in decider.cluster.holds.by_key
        if is_stuck and rules and rules.plain_pods and not pod.gang:
            party = Party(decider, self._timers.now, None, Wishes(), [pod], {}, {})
            self.refused(pod.key, party, None, rules, pending.waiting_since)
        else:
            self.withdraw(pod.key)

    def withdraw(self, holder: Hashable) -> None:
        if self._claimants and (claimant := self._claimants.pop(holder, None)):
            self._timers.cancel(self._join_line, claimant)
            self._leave_line(claimant)
            self._expired.pop(claimant, None)
            if claimant is self._holder:
                self._end(claimant)

    def notice(self, change: Change) -> None:
        if self._aside is not None and change.what in _NODES:
            self._is_stale |= change.cluster.nodes.names[change.row] in self._nodes
        if self._expired and change.what in _NODES | Changed.POD_LEFT:
            for claimant in self._expired:
                self._join_when_due(claimant)
            self._expired.clear()

    def resume_one(self) -> bool:
        if not self._line and not self._is_stale:
            return False
        holder, first = self._holder, self._first()
        if first is not None and (holder is None or first.rank() < holder.rank()):
            if self._timers.now >= self._paused_until:
                self._consider(first)
                return True
            self._timers.set(self._paused_until, self._go_on, None)
        if holder is None or not self._is_stale:
            self._is_stale = False
            return False
        if aside := self._plan(holder):
            self._set(holder, aside)
        else:
            self._end(holder)
        return True

    def _consider(self, claimant: _Claimant) -> None:
        """If there is no plan, it joins the end of the line at a later refusal."""
        self._leave_line(claimant)
        if aside := self._plan(claimant):
            self._grant(claimant, aside)
        else:
            claimant.respite = min(2 * claimant.respite or _REPLAN_SECONDS, _LONGEST_RESPITE)
            claimant.since = self._timers.now
            claimant.not_before = claimant.since + claimant.respite

    def _go_on(self, _: None) -> None:
        """The timer only brings on a step."""

    def _plan(self, claimant: _Claimant) -> SetAside | None:
        cluster, now, pod = self._view.cluster, self._timers.now, claimant.party.members[0]
        outline = claimant.party.gang or (
            claimant.party.decider,
            pod.namespace,
            pod.priority,
            pod.requests,
            pod.node_selector,
            pod.affinity,
            pod.tolerations,
            pod.spread,
            pod.host_ports,
            pod.claimed_volumes,
            pod.device_claims,
        )
        nodes_as_of, until = self._hopeless.get(outline, (-1, 0.0))
        if nodes_as_of == cluster.nodes.log.position and now < until:
            return None
        moved: list[int] = []
        try:
            with Trial(cluster) as trial:
                if self._aside is not None:
                    trial.drop_object(SET_ASIDE, self._aside.key)
                party = replace(claimant.party, now=now, effort=Effort())
                aside = reserve(
                    party, claimant.terms, lends=claimant.rules.backfill, spend=moved.append
                )
        except Exception:  # its next attempt reports a plugin's failure
            aside = None
        if aside is None:
            if len(self._hopeless) >= _MAX_HOPELESS:
                self._hopeless.clear()
            self._hopeless[outline] = cluster.nodes.log.position, now + _REPLAN_SECONDS
            self._paused_until = now + _PAUSE + _PAUSE_PER_POD * sum(moved)
        return aside

    def _grant(self, claimant: _Claimant, aside: SetAside) -> None:
        if (displaced := self._holder) is not None:
            self._end(displaced)
            self._join_line(displaced)
        self._holder, claimant.respite, claimant.lends_until = claimant, 0.0, math.inf
        self._set(claimant, aside)
        expiry = max(self._timers.now, aside.needed_at) + claimant.rules.patience
        self._timers.set(expiry, self._expire, claimant)

    def _set(self, holder: _Claimant, aside: SetAside) -> None:
        """The start never moves later, or each borrower that ran late would let in the next."""
        if aside.needed_at > -math.inf:
            holder.lends_until = min(holder.lends_until, aside.needed_at)
            aside = replace_in(aside, needed_at=holder.lends_until)
        self._aside, self._planned_at, self._is_stale = aside, self._timers.now, False
        self._nodes = {node for node, _ in aside.nodes}
        self._view.set_object(SET_ASIDE, aside.key, aside)

    def _expire(self, claimant: _Claimant) -> None:
        """It counts as having just arrived. Those that it kept out go before the next in line."""
        claimant.since = now = self._timers.now
        self._paused_until = now + max(claimant.rules.after, _SHORTEST_GAP)
        self._expired[claimant] = None
        self._end(claimant)

    def _end(self, claimant: _Claimant) -> None:
        aside, self._aside, self._holder, self._is_stale = self._aside, None, None, False
        self._timers.cancel(self._expire, claimant)
        if aside is not None:
            self._view.set_object(SET_ASIDE, aside.key, None)

    def _join_when_due(self, claimant: _Claimant) -> None:
        due = max(claimant.since + claimant.rules.after, claimant.not_before, self._timers.now)
        self._timers.set(due, self._join_line, claimant)

    def _join_line(self, claimant: _Claimant) -> None:
        claimant.entry = (*claimant.rank(), next(self._serials))
        self._in_line[claimant.entry[2]] = claimant
        heappush(self._line, claimant.entry)

    def _leave_line(self, claimant: _Claimant) -> None:
        if claimant.entry is not None:
            del self._in_line[claimant.entry[2]]
            claimant.entry = None
        if len(self._line) > 2 * len(self._in_line) + 64:
            self._line = [entry for entry in self._line if entry[2] in self._in_line]
            heapify(self._line)

    def _first(self) -> _Claimant | None:
        while self._line and self._line[0][2] not in self._in_line:
            heappop(self._line)
        return self._in_line[self._line[0][2]] if self._line else None
