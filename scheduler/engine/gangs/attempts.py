"""One attempt for a gang that has enough members, and giving up on one that cannot go on."""

import math
from time import perf_counter

from scheduler.engine.actions import SCHEDULER_ERROR, WAITING_FOR_GANG
from scheduler.engine.cycle import Cycle
from scheduler.engine.gangs.bench import Bench
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.keeping import Keeping
from scheduler.engine.gangs.outcomes import Outcomes
from scheduler.engine.gangs.recovery import Recovery, timeout_of
from scheduler.engine.gangs.reserver import Reserver
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.decider import Decider, describe_failure
from scheduler.framework.gangs.contracts import reservation_rules
from scheduler.framework.gangs.deciding import (
    Crowded,
    GangDecision,
    Preempts,
    QueueHeld,
    Seated,
    decide_gang,
)
from scheduler.framework.gangs.roll_call import agreed_terms, unplaced_members
from scheduler.framework.gangs.terms import Mistake, Need, Terms, need_of, terms_of
from scheduler.model.set_aside import Purpose
from scheduler.state.cluster import Cluster

# Pauses, so that attempts for a large gang, or for one of very many, leave time for others.
_LARGE, _PAUSE_PER_MEMBER, _PAUSE_AMONG_MANY = 100, 0.0005, 0.25
_LONG_SEARCH, _PAUSE_PER_STEP = 500, 0.002
_ERROR_SECONDS = 10.0
VICTIM_SECONDS = 2.0  # no change tells that another pod's victim has been spared, so a gang looks


class Attempts:
    def __init__(
        self,
        cycle: Cycle,
        bench: Bench,
        keeping: Keeping,
        recovery: Recovery,
        reserver: Reserver,
        timers: Timers,
    ) -> None:
        self._cycle, self._bench, self._keeping = cycle, bench, keeping
        self._recovery, self._reserver, self._timers = recovery, reserver, timers
        self._outcomes = Outcomes(cycle, bench, keeping, timers)

    def make(self, gang: Gang, terms: Terms, need: Need, decider: Decider) -> None:
        cycle, cluster, now = self._cycle, decider.cluster, self._timers.now
        waiting = unplaced_members(cluster.gangs.by_key[gang.key], cluster)
        members = self._gather(gang, [cycle.pending.get(pod.key) for pod in waiting])
        gang.not_before = now + _PAUSE_PER_MEMBER * len(waiting) * (len(waiting) > _LARGE)
        agreed = agreed_terms(terms, waiting, cluster)
        if isinstance(agreed, Mistake):
            self.note_mistake(gang, agreed.text)
            return
        if asked := next(filter(None, map(cycle.consultations.needs_of, waiting)), None):
            text = f"gang {gang.key} needs the extender {asked[0].name}, which cannot judge a gang"
            self.note_mistake(gang, text)
            return
        pods, started = [pending.pod for pending in members], perf_counter()
        shunned = {each.pod.key: each.failed_nodes for each in members if each.failed_nodes}
        try:
            decision = decide_gang(agreed, need, pods, decider, now, shunned)
            if isinstance(decision, Seated | Preempts) and self._backs_off(gang, need, decision):
                return
            cycle.recorder.attempted_together(members, decision, perf_counter() - started)
            self._act(gang, agreed, need, decision)
        except Exception as error:  # whatever a plugin makes of one gang, the others go on
            self._stand_down(gang)
            self._bench.tell(gang, SCHEDULER_ERROR, f"gang {gang.key}: {describe_failure(error)}")
            self._bench.wake_at(gang, now + _ERROR_SECONDS)
            self.release_if_overdue(gang)

    def reconsider(self, gang: Gang, cluster: Cluster) -> None:
        """Its group has changed, or a member has left: those that await volumes may be too few."""
        fellows = gang.fellows
        if fellows and fellows.are_waiting and (member := fellows.members[0].pod.gang):
            terms = terms_of(member, cluster)
            if not isinstance(terms, Terms) or need_of(terms, cluster).members > 0:
                self._cycle.preparing.disband(fellows)

    def note_mistake(self, gang: Gang, text: str) -> None:
        self._stand_down(gang)
        self._bench.note_mistake(gang, text)

    def release_if_overdue(self, gang: Gang) -> bool:
        if gang.overdue_since == math.inf:
            return False
        if not self._recovery.may_release(gang):
            self._keeping.drop(Purpose.MISSING, gang.key)
            return False
        self._stand_down(gang)
        self._keeping.drop_all_to_come(gang)
        self._recovery.release(gang)
        return True

    def give_up_claims(self, gang: Gang) -> None:
        self._reserver.withdraw(gang.key)
        self._keeping.drop(Purpose.MISSING, gang.key)

    def _stand_down(self, gang: Gang) -> None:
        self._bench.recall(gang)
        self._outcomes.drop_nominations(gang)
        self.give_up_claims(gang)

    def _gather(self, gang: Gang, waiting: list[Pending | None]) -> list[Pending]:
        self._bench.recall(gang)
        members = [each for each in waiting if each is not None and each.decider.heeds_gangs]
        for pending in members:
            self._bench.add(gang, pending)
            self._cycle.evictions.abandon(pending)
        return members

    def _backs_off(self, gang: Gang, need: Need, decision: Seated | Preempts) -> bool:
        """A write for a member has failed. A gang that has started keeps that member's room."""
        members = (self._cycle.pending[pod.key] for pod in decision.party.members)
        failed = [each for each in members if each.errors and each.backoff_until > self._timers.now]
        if not failed:
            return False
        if need.placed and isinstance(decision, Seated):
            self._keeping.for_missing(gang, decision.seats)
        if failed[0].errors > 1:
            text = f"gang {gang.key} waits for its member {failed[0].pod.key}, which keeps failing"
            for pending in gang.benched:
                if not pending.errors:
                    self._cycle.reporting.owe(pending, WAITING_FOR_GANG, text)
        self._bench.wake_at(gang, max(each.backoff_until for each in failed))
        if any(each.decided_at >= gang.overdue_since for each in failed):
            self.release_if_overdue(gang)
        return True

    def _act(self, gang: Gang, terms: Terms, need: Need, decision: GangDecision) -> None:
        if not isinstance(decision, Crowded) or need.placed:
            self._reserver.withdraw(gang.key)
        if isinstance(decision, Seated):
            self._outcomes.start(gang, decision)
        elif isinstance(decision, Preempts):
            self._preempt(gang, terms, decision)
        elif isinstance(decision, Crowded):
            self._outcomes.refuse(gang, need, decision)
            if not need.placed:
                self._wait_in_line(gang, terms, decision)
            self.release_if_overdue(gang)
        else:
            if isinstance(decision, QueueHeld):
                self._outcomes.hold_for_queue(gang, need, decision)
            else:
                self._outcomes.hold(gang, decision.held)
            self.give_up_claims(gang)
            self.release_if_overdue(gang)

    def _preempt(self, gang: Gang, terms: Terms, decision: Preempts) -> None:
        """If it is partly bound, its victims get as long again as its timeout to leave."""
        decider = decision.party.decider
        roster = decider.cluster.gangs.by_key[gang.key]
        due = gang.short_since + 2 * timeout_of(terms, decider, roster, gang.short_since)
        if self._timers.now >= due and self.release_if_overdue(gang):
            return
        self._outcomes.preempt(gang, decision)
        if not all(pod.terminating for pod in decision.leaving):
            soon = self._timers.now + VICTIM_SECONDS
            due = min(due, soon) if due > self._timers.now else soon
        if self._timers.now < due < math.inf:
            self._bench.wake_at(gang, due)

    def _wait_in_line(self, gang: Gang, terms: Terms, decision: Crowded) -> None:
        party = decision.party
        if party.effort.steps > _LONG_SEARCH:
            gang.not_before += _PAUSE_PER_STEP * party.effort.steps
        if self._bench.sleepers.are_many:
            gang.not_before += _PAUSE_AMONG_MANY
        if rules := reservation_rules(party.decider.profile):
            since = min(self._cycle.pending[pod.key].waiting_since for pod in party.members)
            self._reserver.refused(gang.key, party, terms, rules, since)
