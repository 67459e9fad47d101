"""Takes over the attempts of a gang's members, until it has as many placed as it needs."""

import math
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain

from scheduler.engine.cycle import Cycle
from scheduler.engine.gangs.attempts import VICTIM_SECONDS, Attempts
from scheduler.engine.gangs.bench import Bench
from scheduler.engine.gangs.figures import Figures
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.keeping import Keeping
from scheduler.engine.gangs.recovery import Recovery, is_whole
from scheduler.engine.gangs.reserver import Reserver
from scheduler.engine.gangs.status import Statuses
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.contracts import gang_timeout, reservation_rules
from scheduler.framework.gangs.roll_call import count_unplaced, too_few
from scheduler.framework.gangs.terms import Mistake, Need, Terms, need_of, terms_of
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.pod import Pod
from scheduler.state.gangs import PlacedMembers, Roster

# Longer than it takes to notice a new API, or its first gang could be bound pod by pod.
UNSERVED_SECONDS = 10.0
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
    ) -> None:
        self._deciders, self._cycle, self._timers = deciders, cycle, timers
        self._cluster = view.cluster
        self._gangs: dict[GangKey, Gang] = {}
        self._changed: OrderedDict[GangKey, bool] = OrderedDict()  # and whether to try it again
        self._bench = Bench(cycle, queue, timers)
        self._keeping = Keeping(view, timers, self._look_again)
        self._recovery = Recovery(view.cluster, outbox, timers, self._look_again)
        self.reserver = Reserver(view, timers)
        self._attempts = Attempts(
            cycle, self._bench, self._keeping, self._recovery, self.reserver, timers
        )
        names = {name for name, decider in deciders.items() if decider.heeds_gangs}
        self.statuses = Statuses(names, view.cluster, outbox, timers)
        self.figures = Figures(names, view.cluster)
        rules = (reservation_rules(decider.profile) for decider in deciders.values())
        if any(each and each.plain_pods for each in rules):
            cycle.concluded = self.reserver.pod_concluded

    @property
    def benched_count(self) -> int:
        return sum(len(gang.benched) for gang in self._gangs.values())

    def note_member(self, key: str, pod: Pod | None) -> None:
        """What the watch shows of a pod that is, or was, in a gang. None is a deletion."""
        left, joined = self._cluster.gangs.note(key, pod)
        if pod is not None and pod.gang:
            self.statuses.changed(pod.gang.gang)
        if left is not None:
            self.statuses.changed(left)
            self.figures.member_left(left)
            self.changed(left)
            if pending := self._cycle.pending.get(key):
                self.forget(pending)
        if joined is not None:
            self.changed(joined, try_again=not (pod and self._will_be_tried(pod)))

    def _will_be_tried(self, pod: Pod) -> bool:
        """If so, its own attempt will bring its gang back."""
        return pod.scheduler_name in self._deciders and not (pod.node_name or pod.gates)

    def changed(self, key: GangKey, *, try_again: bool = True) -> None:
        self._changed[key] = try_again or self._changed.get(key, False)
        if gang := self._gangs.get(key):
            self._recovery.notice(gang)
            if try_again:
                self._bench.spare_victims(gang)
                roster = self._cluster.gangs.by_key.get(key)
                if roster and not is_whole(gang, roster):
                    self._bench.recall_nominees(gang, roster.waiting.by_key)

    def forget(self, pending: Pending) -> None:
        """It is bound or gone, or its gang may be another now."""
        if pending.pod.gang and (gang := self._gangs.get(pending.pod.gang.gang)):
            gang.benched.pop(pending, None)
            gang.speaker = None if gang.speaker is pending else gang.speaker

    def notice(self, change: Change) -> None:
        pod = change.pod
        if pod and pod.gang and change.what is Changed.POD_LEFT and pod.gang.gang in self._gangs:
            self._attempts.reconsider(self._gangs[pod.gang.gang], self._cluster)
            if not pod.node_name and self._cluster.holds.row_of.get(pod.key) is None:
                self.changed(pod.gang.gang, try_again=self._gangs[pod.gang.gang].is_starting)
        elif change.kind and (api := _API_OF.get(change.kind)):
            for key in self._keys_of(api, change):
                if gang := self._gangs.get(key):
                    gang.terms = None
                    self._attempts.reconsider(gang, self._cluster)
                self.changed(key)
        if self._bench.sleepers.of:
            self._bench.sleepers.notice(change)

    def resume_one(self) -> bool:
        """Before any pod is tried, so that no stranger gets ahead of a missing member."""
        if not self._changed:
            return False
        self._look_at(*self._changed.popitem(last=False))
        return True

    def takes(self, pending: Pending) -> bool:
        """Whether the pod is to go with its gang. If so, that is seen to."""
        member = pending.pod.gang
        if member is None or not pending.decider.heeds_gangs:
            return False
        gang, terms = self._gang(member.gang), terms_of(member, self._cluster)
        need = need_of(terms, self._cluster) if isinstance(terms, Terms) else None
        if self._goes_singly(gang, pending, terms, need):
            self._attempts.give_up_claims(gang)
            self._bench.disperse(gang)
            return False
        self._bench.add(gang, pending)
        if isinstance(terms, Mistake):
            self._attempts.note_mistake(gang, terms.text)
        elif terms is None or need is None:
            self._bench.wake_at(gang, gang.first_seen + UNSERVED_SECONDS)
        else:
            has_victims = len(self._cluster.pods.tally(PlacedMembers).of(gang.key)) > need.placed
            self._try(gang, pending, terms, need)
            if has_victims:
                self._bench.wake_at(gang, max(gang.not_before, self._timers.now + VICTIM_SECONDS))
        return True

    def _try(self, gang: Gang, pending: Pending, terms: Terms, need: Need) -> None:
        attempts, cluster, now = self._attempts, self._cluster, self._timers.now
        if gang.released is not None:
            attempts.note_mistake(gang, f"gang {gang.key} timed out, and is being released")
        elif gang.fellows and gang.fellows.are_waiting:
            attempts.note_mistake(gang, f"gang {gang.key} waits for its volumes or devices")
        elif mistake := too_few(terms, need, cluster.gangs.by_key[gang.key], cluster):
            attempts.note_mistake(gang, mistake.text)
            attempts.release_if_overdue(gang)
        elif gang.report and not pending.attempts and self._adds_nothing(gang, pending):
            self._cycle.reporting.owe(pending, *gang.report)
        elif now < gang.not_before:
            self._bench.wake_at(gang, gang.not_before)
        else:
            attempts.make(gang, terms, need, pending.decider)
            self.changed(gang.key, try_again=False)

    def _adds_nothing(self, gang: Gang, pending: Pending) -> bool:
        sleep = self._bench.sleepers.of.get(gang)
        with suppress(Exception):  # the attempt reports a plugin's failure
            return sleep is not None and sleep.knows_the_like_of(pending.pod, self._timers.now)
        return False

    def _goes_singly(
        self, gang: Gang, pending: Pending, terms: Terms | Mistake | None, need: Need | None
    ) -> bool:
        if terms is None:
            return self._timers.now >= gang.first_seen + UNSERVED_SECONDS
        if need is None or isinstance(terms, Mistake) or gang.released is not None:
            return False
        if gang.fellows and gang.fellows.are_waiting:
            return False
        is_alone = need.members == 1 and not need.roles and not terms.resources
        return need.members <= 0 or (
            is_alone and bool(self._cycle.consultations.needs_of(pending.pod))
        )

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
        is_ours = decider is not None and decider.heeds_gangs
        if not is_ours and key not in self._gangs:
            return
        gang, terms = self._gang(key), terms_of(member.gang, self._cluster)
        if gang.fellows and not gang.fellows.are_waiting:
            gang.fellows, try_again = None, True
        self._recovery.go_on(gang)
        was_short = gang.short_since < math.inf
        if isinstance(terms, Terms) and decider and is_ours and gang.released is None:
            self._recovery.watch(gang, roster, terms, decider)
            # Not the gang's own timeout: no quota counts this room, so a tenant must not set it.
            self._keeping.for_pods_to_come(gang, terms, decider, gang_timeout(decider.profile) or 0)
        else:
            gang.terms = None
            self._recovery.stop_watching(gang)
            self._keeping.drop_all_to_come(gang)
        is_short = gang.short_since < math.inf
        if not roster.waiting:
            self._attempts.give_up_claims(gang)
            self._attempts.release_if_overdue(gang)
        elif try_again or (is_short and not was_short):
            self._call(gang, roster)

    def _call(self, gang: Gang, roster: Roster) -> None:
        """A member that was waiting as a spare may be needed now, or be free to go elsewhere."""
        is_lacking = gang.terms is not None and not is_whole(gang, roster)
        is_queued = is_lacking and not gang.benched and gang.speaker is None
        if is_queued and count_unplaced(roster, self._cluster):
            unplaced = (
                key for key in roster.waiting.by_key if key not in self._cluster.pods.by_key
            )
            gang.speaker = next(filter(None, map(self._cycle.pending.get, unplaced)), None)
        self._bench.wake(gang)

    def _close(self, gang: Gang) -> None:
        gang.released = None
        self._attempts.give_up_claims(gang)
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
