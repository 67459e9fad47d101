"""One reservation at a time, for the job of the highest priority that has waited longest."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heappush
from itertools import count

from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Decision, NoRoom
from scheduler.framework.gangs.contracts import ReservationRules, reservation_rules
from scheduler.framework.gangs.foresight import reserve
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.terms import Terms
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.set_aside import SET_ASIDE, SetAside
from scheduler.state.trial import Trial

_REPLAN_SECONDS = 30.0  # a plan, or the finding that there is none, stands this long
_MAX_HOPELESS = 1024


@dataclass(eq=False, slots=True)
class _Claimant:
    holder: Hashable
    party: Party
    terms: Terms | None
    rules: ReservationRules
    since: float
    entry: tuple[int, float, int] | None = None  # its place in line, while it has one

    def rank(self) -> tuple[int, float]:
        return -min(pod.priority for pod in self.party.members), self.since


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
        self._planned_at, self._is_stale = -math.inf, False

    def refused(
        self,
        holder: Hashable,
        party: Party,
        terms: Terms | None,
        rules: ReservationRules,
        since: float,
    ) -> None:
        fresh = _Claimant(holder, party, terms, rules, since)
        claimant = self._claimants.setdefault(holder, fresh)
        claimant.party, claimant.terms = party, terms
        if claimant is self._holder:
            self._is_stale |= self._timers.now >= self._planned_at + _REPLAN_SECONDS
        elif claimant.entry is None:
            due = max(claimant.since + rules.after, self._timers.now)
            self._timers.set(due, self._join_line, claimant)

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
            if claimant is self._holder:
                self._end(claimant)

    def notice(self, change: Change) -> None:
        if self._aside is not None and change.what in Changed.NODE | Changed.NODE_GONE:
            name = change.cluster.nodes.names[change.row]
            self._is_stale |= any(node == name for node, _ in self._aside.nodes)

    def resume_one(self) -> bool:
        if not self._line and not self._is_stale:
            return False
        holder, first = self._holder, self._first()
        if first is not None and (holder is None or first.rank() < holder.rank()):
            self._leave_line(first)
            if aside := self._plan(first):
                self._grant(first, aside)
            return True
        if holder is None or not self._is_stale:
            self._is_stale = False
            return False
        if aside := self._plan(holder):
            self._set(aside)
        else:
            self._end(holder)
        return True

    def _plan(self, claimant: _Claimant) -> SetAside | None:
        cluster, now, pod = self._view.cluster, self._timers.now, claimant.party.members[0]
        outline = claimant.party.gang or (
            pod.namespace,
            pod.requests,
            pod.node_selector,
            pod.affinity,
            pod.tolerations,
        )
        nodes_as_of, until = self._hopeless.get(outline, (-1, 0.0))
        if nodes_as_of == cluster.nodes.log.position and now < until:
            return None
        try:
            with Trial(cluster) as trial:
                if self._aside is not None:
                    trial.drop_object(SET_ASIDE, self._aside.key)
                party = replace(claimant.party, now=now)
                aside = reserve(party, claimant.terms, lends=claimant.rules.backfill)
        except Exception:  # its next attempt reports a plugin's failure
            aside = None
        if aside is None:
            if len(self._hopeless) >= _MAX_HOPELESS:
                self._hopeless.clear()
            self._hopeless[outline] = cluster.nodes.log.position, now + _REPLAN_SECONDS
        return aside

    def _grant(self, claimant: _Claimant, aside: SetAside) -> None:
        if (displaced := self._holder) is not None:
            self._end(displaced)
            self._join_line(displaced)
        self._holder = claimant
        self._set(aside)
        expiry = max(self._timers.now, aside.needed_at) + claimant.rules.patience
        self._timers.set(expiry, self._expire, claimant)

    def _set(self, aside: SetAside) -> None:
        self._aside, self._planned_at, self._is_stale = aside, self._timers.now, False
        self._view.set_object(SET_ASIDE, aside.key, aside)

    def _expire(self, claimant: _Claimant) -> None:
        """It counts as having just arrived, and joins the line at its next refusal."""
        claimant.since = self._timers.now
        self._end(claimant)

    def _end(self, claimant: _Claimant) -> None:
        aside, self._aside, self._holder, self._is_stale = self._aside, None, None, False
        self._timers.cancel(self._expire, claimant)
        if aside is not None:
            self._view.set_object(SET_ASIDE, aside.key, None)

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
