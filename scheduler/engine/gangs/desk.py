"""Takes over the attempts of a gang's members, until it has as many placed as it needs."""

import math
from collections import OrderedDict
from collections.abc import Mapping
from itertools import chain
from time import perf_counter

from scheduler.engine.actions import SCHEDULER_ERROR
from scheduler.engine.cycle import Cycle
from scheduler.engine.gangs.bench import Bench
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.keeping import Keeping
from scheduler.engine.gangs.outcomes import Outcomes
from scheduler.engine.gangs.recovery import Recovery
from scheduler.engine.gangs.reserver import Reserver
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Decider, describe_failure
from scheduler.framework.gangs.contracts import gang_timeout, reservation_rules
from scheduler.framework.gangs.deciding import Crowded, GangDecision, Preempts, Seated, decide_gang
from scheduler.framework.gangs.roll_call import agreed_terms, too_few, unplaced_members
from scheduler.framework.gangs.terms import Mistake, Need, Terms, need_of, terms_of
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.set_aside import Purpose
from scheduler.state.gangs import Roster

# Longer than it takes to notice a new API, or its first gang could be bound pod by pod.
UNSERVED_SECONDS = 10.0
_LARGE, _PAUSE_PER_MEMBER = 100, 0.0005  # so that a large gang's attempts leave time for others
_ERROR_SECONDS = 10.0
_API_OF = {kind: api for api, kind in POD_GROUPS.items()}


class GangDesk:
    def __init__(
        self,
        deciders: Mapping[str, Decider],
        cycle: Cycle,
        view: View,
        queue: Queue,
        outbox: Outbox,
        timers: Timers,
        reserver: Reserver,
    ) -> None:
        self._deciders, self._cycle, self._timers = deciders, cycle, timers
        self._cluster, self._reserver = view.cluster, reserver
        self._gangs: dict[GangKey, Gang] = {}
        self._changed: OrderedDict[GangKey, bool] = OrderedDict()  # and whether to try it again
        self._bench = Bench(cycle, queue, timers)
        self._keeping = Keeping(view, timers, self._look_again)
        self._recovery = Recovery(view.cluster, outbox, timers, self._look_again)
        self._outcomes = Outcomes(cycle, self._bench, self._keeping, timers)

    @property
    def benched_count(self) -> int:
        return sum(len(gang.benched) for gang in self._gangs.values())

    def changed(self, key: GangKey, *, try_again: bool = True) -> None:
        self._changed[key] = try_again or self._changed.get(key, False)

    def forget(self, pending: Pending) -> None:
        """It is bound or gone, or its gang may be another now."""
        if pending.pod.gang and (gang := self._gangs.get(pending.pod.gang.gang)):
            gang.benched.pop(pending, None)
            gang.speaker = None if gang.speaker is pending else gang.speaker

    def notice(self, change: Change) -> None:
        pod = change.pod
        if pod and pod.gang and change.what is Changed.POD_LEFT and pod.gang.gang in self._gangs:
            if not pod.node_name and self._cluster.holds.row_of.get(pod.key) is None:
                self.changed(pod.gang.gang, try_again=self._gangs[pod.gang.gang].is_starting)
        elif change.kind and (api := _API_OF.get(change.kind)):
            for key in self._keys_of(api, change):
                self.changed(key)
        self._bench.notice(change)

    def resume_one(self) -> bool:
        """Before any pod is tried, so that no stranger gets ahead of a missing member."""
        if not self._changed:
            return False
        self._look_at(*self._changed.popitem(last=False))
        return True

    def takes(self, pending: Pending) -> bool:
        """Whether the pod is to go with its gang. If so, that is seen to."""
        member = pending.pod.gang
        if member is None or gang_timeout(pending.decider.profile) is None:
            return False
        gang, terms = self._gang(member.gang), terms_of(member, self._cluster)
        need = need_of(terms, self._cluster) if isinstance(terms, Terms) else None
        if self._goes_singly(gang, pending, terms, need):
            self._give_up_claims(gang)
            self._bench.disperse(gang)
            return False
        self._bench.add(gang, pending)
        sleep, roster = self._bench.sleep_of(gang), self._cluster.gangs.by_key[gang.key]
        if isinstance(terms, Mistake):
            self._note_mistake(gang, terms)
        elif terms is None or need is None:
            self._bench.wake_at(gang, gang.first_seen + UNSERVED_SECONDS)
        elif gang.released is not None:
            self._note_mistake(gang, Mistake(f"gang {gang.key} timed out, and is being released"))
        elif mistake := too_few(terms, need, roster, self._cluster):
            self._note_mistake(gang, mistake)
            self._release_if_overdue(gang)
        elif (
            sleep and gang.report and not pending.attempts and sleep.knows_the_like_of(pending.pod)
        ):
            self._cycle.reporting.owe(pending, *gang.report)
        elif self._timers.now < gang.not_before and not need.placed:
            self._bench.wake_at(gang, gang.not_before)
        else:
            self._attempt(gang, roster, terms, need, pending.decider)
        return True

    def _goes_singly(
        self, gang: Gang, pending: Pending, terms: Terms | Mistake | None, need: Need | None
    ) -> bool:
        if terms is None:
            return self._timers.now >= gang.first_seen + UNSERVED_SECONDS
        if need is None or isinstance(terms, Mistake) or gang.released is not None:
            return False
        is_alone = need.members == 1 and not need.roles and not terms.resources
        return need.members <= 0 or (
            is_alone and bool(self._cycle.consultations.needs_of(pending.pod))
        )

    def _attempt(
        self, gang: Gang, roster: Roster, terms: Terms, need: Need, decider: Decider
    ) -> None:
        cycle, now = self._cycle, self._timers.now
        waiting = unplaced_members(roster, self._cluster)
        members = [cycle.pending[pod.key] for pod in waiting if pod.key in cycle.pending]
        self._bench.rest(gang)
        gang.speaker = None
        for pending in members:
            self._bench.add(gang, pending)
            cycle.evictions.abandon(pending)
        agreed = agreed_terms(terms, waiting, self._cluster)
        if isinstance(agreed, Mistake):
            self._note_mistake(gang, agreed)
            return
        if asked := next(
            filter(None, (cycle.consultations.needs_of(pod) for pod in waiting)), None
        ):
            text = f"gang {gang.key} needs the extender {asked[0].name}, which cannot judge a gang"
            self._note_mistake(gang, Mistake(text))
            return
        pods, started = [pending.pod for pending in members], perf_counter()
        shunned = {each.pod.key: each.failed_nodes for each in members if each.failed_nodes}
        gang.not_before = now + _PAUSE_PER_MEMBER * len(pods) * (len(pods) > _LARGE)
        try:
            decision = decide_gang(agreed, need, pods, decider, now, shunned)
            if isinstance(decision, Seated | Preempts) and self._backs_off(gang, need, decision):
                return
            cycle.recorder.attempted_together(members, decision, perf_counter() - started)
            self._act(gang, agreed, need, decision)
        except Exception as error:  # whatever a plugin makes of one gang, the others go on
            self._give_up_claims(gang)
            self._outcomes.drop_nominations(gang)
            self._bench.tell(gang, SCHEDULER_ERROR, f"gang {gang.key}: {describe_failure(error)}")
            self._bench.wake_at(gang, now + _ERROR_SECONDS)
            self._release_if_overdue(gang)

    def _backs_off(self, gang: Gang, need: Need, decision: Seated | Preempts) -> bool:
        """A write for a member has failed. A gang that has started keeps that member's room."""
        members = (self._cycle.pending[pod.key] for pod in decision.party.members)
        failed = [each for each in members if each.errors and each.backoff_until > self._timers.now]
        if not failed:
            return False
        if need.placed and isinstance(decision, Seated):
            self._keeping.for_missing(gang, decision.seats)
        self._bench.wake_at(gang, max(each.backoff_until for each in failed))
        if any(each.decided_at >= gang.overdue_since for each in failed):
            self._release_if_overdue(gang)
        return True

    def _act(self, gang: Gang, terms: Terms, need: Need, decision: GangDecision) -> None:
        if not isinstance(decision, Crowded) or need.placed:
            self._reserver.withdraw(gang.key)
        if isinstance(decision, Seated):
            self._outcomes.start(gang, decision)
            self.changed(gang.key, try_again=False)
        elif isinstance(decision, Preempts):
            self._outcomes.preempt(gang, decision)
            if gang.short_since < math.inf:  # its victims get as long again to leave
                due = gang.short_since + 2 * _timeout(terms, decision.party.decider)
                if self._timers.now >= due:
                    self._release_if_overdue(gang)
                else:
                    self._bench.wake_at(gang, due)
        elif isinstance(decision, Crowded):
            self._outcomes.refuse(gang, need, decision)
            party = decision.party
            if not need.placed and (rules := reservation_rules(party.decider.profile)):
                since = min(self._cycle.pending[pod.key].waiting_since for pod in party.members)
                self._reserver.refused(gang.key, party, terms, rules, since)
            self._release_if_overdue(gang)
        else:
            self._outcomes.hold(gang, decision.held)
            self._release_if_overdue(gang)

    def _look_at(self, key: GangKey, try_again: bool) -> None:
        roster = self._cluster.gangs.by_key.get(key)
        member = roster and next(
            chain(roster.waiting.by_key.values(), roster.bound.by_key.values()), None
        )
        if roster is None or not member or member.gang is None:
            if gang := self._gangs.pop(key, None):
                self._close(gang)
            return
        decider = self._deciders.get(member.scheduler_name)
        is_ours = decider is not None and gang_timeout(decider.profile) is not None
        if not is_ours and key not in self._gangs:
            return
        gang, terms = self._gang(key), terms_of(member.gang, self._cluster)
        self._recovery.go_on(gang)
        was_short = gang.short_since < math.inf
        if isinstance(terms, Terms) and decider and is_ours and gang.released is None:
            timeout = _timeout(terms, decider)
            self._recovery.watch(gang, roster, terms, timeout)
            self._keeping.for_pods_to_come(gang, terms, decider, timeout)
        else:
            self._recovery.stop_watching(gang)
            self._keeping.drop_all_to_come(gang)
        is_short = gang.short_since < math.inf
        if not roster.waiting:
            self._give_up_claims(gang)
            self._release_if_overdue(gang)
        elif try_again or (is_short and not was_short):
            self._call(gang, roster, is_short)

    def _call(self, gang: Gang, roster: Roster, is_short: bool) -> None:
        """A missing member that is in the queue already moves to its head."""
        if is_short and not gang.benched and gang.speaker is None:
            unplaced = (
                key for key in roster.waiting.by_key if key not in self._cluster.pods.by_key
            )
            gang.speaker = next(filter(None, map(self._cycle.pending.get, unplaced)), None)
        self._bench.wake(gang)

    def _note_mistake(self, gang: Gang, mistake: Mistake) -> None:
        self._bench.rest(gang)
        if (speaker := gang.speaker) and not speaker.gone:
            self._bench.add(gang, speaker)
        gang.speaker = None
        self._outcomes.drop_nominations(gang)
        self._give_up_claims(gang)
        self._bench.note_mistake(gang, mistake.text)

    def _release_if_overdue(self, gang: Gang) -> None:
        if gang.overdue_since < math.inf:
            self._outcomes.drop_nominations(gang)
            self._give_up_claims(gang)
            self._keeping.drop_all_to_come(gang)
            self._recovery.release(gang)

    def _give_up_claims(self, gang: Gang) -> None:
        self._reserver.withdraw(gang.key)
        self._keeping.drop(Purpose.MISSING, gang.key)

    def _close(self, gang: Gang) -> None:
        self._give_up_claims(gang)
        self._keeping.drop_all_to_come(gang)
        self._recovery.stop_watching(gang)
        self._recovery.go_on(gang)
        self._bench.disperse(gang)

    def _gang(self, key: GangKey) -> Gang:
        if key not in self._gangs:
            self._gangs[key] = Gang(key, self._timers.now)
        return self._gangs[key]

    def _look_again(self, gang: Gang) -> None:
        self.changed(gang.key)

    def _keys_of(self, api: str, change: Change) -> list[GangKey]:
        if group := change.new or change.old:
            return [GangKey(api, *group.key.split("/", 1))]
        return [key for key in self._gangs if key.api == api]  # the API itself came or went


def _timeout(terms: Terms, decider: Decider) -> float:
    return terms.wishes.timeout or gang_timeout(decider.profile) or math.inf
