"""Refused pods, asleep until a change could help them.

Pods that the filters cannot tell apart sleep as one cohort. A change wakes its oldest member as a
scout, and the next follows only once that one has got through. A scout whose turn comes when the
change can no longer help goes back to sleep untried. So one freed slot costs one attempt, whether
ten pods wait for it or ten thousand.

Each tenant has cohorts of its own, unless only the nodes are in the way. Then all are in one, and
its scout is the pod whose turn it is.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

from scheduler.engine.line import Line
from scheduler.engine.listeners import Listeners
from scheduler.engine.pending import Pending
from scheduler.engine.wake import NodeVerdicts, WakeRule
from scheduler.framework.attempt import Attempt
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.decider import Held, NoRoom
from scheduler.framework.pacing import Pacing, Paused
from scheduler.framework.queue_order import Ordering
from scheduler.framework.queues.contracts import Sharing
from scheduler.framework.queues.order import FairOrder
from scheduler.state.subscriptions import Subscriptions

_MAX_HOPES = 64  # checking more would cost as much as an attempt
_MAX_SWAPS = 16  # that are considered after one change in use


@dataclass(eq=False, slots=True)
class _Cohort:
    signature: Hashable
    rule: WakeRule
    members: dict[int, Pending] = field(default_factory=dict)  # by arrival
    line: Line | Ordering = field(default_factory=Line)
    scout: Pending | None = None
    # The changes that the scout is out for. None means that it must be tried in any case.
    hopes: list[Change] | None = field(default_factory=list)
    listens_for: int = 0
    paused: dict[Pending, None] = field(default_factory=dict)  # last told that a node has room


class Parking:
    def __init__(
        self,
        release: Callable[[Pending], None],
        follow: Callable[[Pending], None],
        new_order: Callable[[], Ordering],
    ) -> None:
        """`follow` releases a scout that comes after another."""
        self._release, self._follow, self._new_order = release, follow, new_order
        self._cohorts: dict[Hashable, _Cohort] = {}
        self._cohort_of: dict[Pending, _Cohort] = {}
        self._scouting_for: dict[Pending, _Cohort] = {}
        self._swappable: dict[Pending, _Cohort] = {}  # the scouts of cohorts of several tenants
        self._listeners: Listeners[_Cohort] = Listeners()
        self._users: Subscriptions[Pending] = Subscriptions()

    def __len__(self) -> int:
        return len(self._cohort_of)

    def refusals(self) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        for cohort in self._cohorts.values():
            if member := next(iter(cohort.members.values()), None):
                for plugin in cohort.rule.refusers:
                    counts[plugin, member.decider.profile.name] += len(cohort.members)
        return counts

    def park(
        self, pending: Pending, decision: Held | NoRoom, standing: Standing, *, may_mix: bool
    ) -> None:
        is_mixed = False
        if isinstance(decision, Paused):  # in one cohort with its twins that found no room
            rule = WakeRule(decision.refusal, standing)
            signature = _signature(pending, decision.unpaced, standing, rule)
        else:
            rule = WakeRule(decision, standing)
            attempt = decision.attempt if isinstance(decision, NoRoom) else None
            is_mixed = may_mix and _is_like_any_tenants(pending, decision, rule)
            signature = _signature(pending, attempt, standing, rule, is_mixed=is_mixed)
        try:
            cohort = self._cohorts.setdefault(signature, _Cohort(signature, rule))
        except Exception:  # a user's key that cannot be compared
            cohort = self._cohorts.setdefault(pending, _Cohort(pending, rule))
        if is_mixed and not cohort.members and isinstance(cohort.line, Line):
            cohort.line = self._new_order()
        # This refusal is the latest word on the whole cohort, even if a scout is out.
        cohort.rule, cohort.hopes = rule, []
        self._put_to_sleep(pending, cohort)
        pod, cluster = pending.pod, pending.decider.cluster
        used = (ref for runner in rule.in_the_way() for ref in runner.plugin.uses(pod, cluster))
        self._users.set(pending, used)
        if isinstance(decision, Paused):
            cohort.paused[pending] = None
        elif cohort.paused:
            self._release_paused(cohort, pending)

    def _release_paused(self, cohort: _Cohort, refused: Pending) -> None:
        """The room that they waited for has gone. Each must say so, for an autoscaler to see."""
        paused, cohort.paused = cohort.paused, {}
        for member in paused:
            if member is not refused and self.leave(member):
                self._release(member)

    def is_asleep(self, pending: Pending) -> bool:
        """Whether nothing that could help the pod has happened since it was refused."""
        cohort = self._cohort_of.get(pending)
        return cohort is not None and cohort.scout is None

    def recall(self, pending: Pending) -> bool:
        """Puts a scout back to sleep if others have used up what it was woken for."""
        cohort = self._scouting_for.get(pending)
        if cohort is None or cohort.hopes is None:
            return False
        if any(_wakes(cohort.rule, change, {}) for change in cohort.hopes):
            return False
        for change in cohort.hopes:
            self._listeners.judged(change)
        cohort.hopes = []
        self._put_to_sleep(pending, cohort)
        return True

    def swap_scouts(self, withdraw: Callable[[Pending], None]) -> None:
        """Use has changed, so it may be the turn of another tenant's pod than the scout."""
        for scout in list(islice(self._swappable, _MAX_SWAPS)):
            cohort = self._swappable[scout] = self._swappable.pop(scout)  # others first, next time
            cohort.line.push(scout)
            has_turn = cohort.line.first() is scout
            cohort.line.discard(scout)
            if not has_turn:
                withdraw(scout)
                self._put_to_sleep(scout, cohort)
                self._send_scout(cohort, self._follow)

    def leave(self, pending: Pending) -> bool:
        """Takes the pod out, and says whether it was parked. A scout can no longer be recalled."""
        self._users.discard(pending)
        if scouted := self._scouting_for.get(pending):
            scouted.hopes = None
            self._swappable.pop(pending, None)
        cohort = self._cohort_of.pop(pending, None)
        if cohort is None:
            return False
        del cohort.members[pending.arrival]
        cohort.line.discard(pending)
        cohort.paused.pop(pending, None)
        if not cohort.members and cohort.scout is None:
            self._disband(cohort)
        return True

    def moved_on(self, pending: Pending) -> None:
        """Called after each attempt, and when a pod goes: a scout that is not back is followed."""
        if cohort := self._scouting_for.pop(pending, None):
            self._swappable.pop(pending, None)
            cohort.paused.pop(pending, None)
            self._send_scout(cohort, self._follow)

    def notice(self, change: Change, now: float) -> None:
        for user in self._users.of(change.subjects()) if change.kind else ():
            if self.leave(user):
                self._release(user)
        verdicts: NodeVerdicts = {}
        for cohort in self._listeners.of(change):
            if _wakes(cohort.rule, change, verdicts):
                self._rouse(cohort, change)
                if change.what is Changed.OBJECT:
                    self._release_strays(cohort, change, now)
            elif cohort.listens_for != cohort.rule.lifted_by:
                self._listen(cohort, cohort.rule.lifted_by)

    def _rouse(self, cohort: _Cohort, change: Change) -> None:
        if cohort.hopes is not None and len(cohort.hopes) < _MAX_HOPES:
            cohort.hopes.append(change)
        else:
            cohort.hopes = None
            self._listen(cohort, cohort.listens_for & Changed.OBJECT.value)
        if cohort.scout is None:
            self._send_scout(cohort, self._release)

    def _release_strays(self, cohort: _Cohort, change: Change, now: float) -> None:
        """An object, such as a Service, can set apart pods that the filters saw as one."""
        if cohort.scout is None or not cohort.members or not cohort.rule.searching(change):
            return
        scouted = _keys(cohort.rule, cohort.scout, change, now)
        for member in list(cohort.members.values()):
            if _keys(cohort.rule, member, change, now) != scouted:
                self.leave(member)
                self._release(member)

    def _put_to_sleep(self, pending: Pending, cohort: _Cohort) -> None:
        if cohort.scout is not None:
            del self._scouting_for[cohort.scout]
            self._swappable.pop(cohort.scout, None)
            cohort.scout = None
        cohort.members[pending.arrival] = pending
        cohort.line.push(pending)
        self._cohort_of[pending] = cohort
        self._listen(cohort, cohort.rule.lifted_by)

    def _send_scout(self, cohort: _Cohort, release: Callable[[Pending], None]) -> None:
        if not cohort.members:
            self._disband(cohort)
            return
        scout = cohort.scout = cast(Pending, cohort.line.first())
        if isinstance(cohort.line, FairOrder):
            self._swappable[scout] = cohort
        cohort.line.discard(scout)
        del cohort.members[scout.arrival]
        self._scouting_for[scout] = self._cohort_of.pop(scout)
        release(scout)

    def _listen(self, cohort: _Cohort, changes: int) -> None:
        cohort.listens_for = changes
        self._listeners.set(cohort, cohort.rule, changes)

    def _disband(self, cohort: _Cohort) -> None:
        self._listen(cohort, 0)
        del self._cohorts[cohort.signature]


def _is_like_any_tenants(pending: Pending, decision: Held | NoRoom, rule: WakeRule) -> bool:
    """Whether neither a cap nor the right to evict had a part in its refusal."""
    return (
        isinstance(decision, NoRoom)
        and rule.is_row_local
        and not (decision.searched or decision.plan or pending.waits_out_backoff)
        and decision.attempt.nominated_row is None
        and not any(
            isinstance(each.plugin, Pacing) for each, _ in decision.attempt.filtering.filters
        )
    )


def _signature(
    pending: Pending,
    attempt: Attempt | None,
    standing: Standing,
    rule: WakeRule,
    *,
    is_mixed: bool = False,
) -> Hashable:
    if attempt is None:
        return pending
    # A nominee's own room is closed to its twins, and a change elsewhere may be what opens it.
    is_nominee = pending.pod.key in attempt.cluster.holds.by_key
    if is_nominee and not rule.is_row_local:
        return pending
    # A pod's own claims set it apart only while they are in its way: a scout that comes back
    # refused for them has another signature, and is followed.
    in_the_way = rule.in_the_way()
    filters = tuple(
        (runner, key)
        for runner, key in attempt.filtering.filters
        if runner in in_the_way or not runner.plugin.names_objects
    )
    if any(runner.plugin.keys_drift for runner, _ in filters):
        return pending
    if is_mixed:
        shared = tuple(each for each in filters if not isinstance(each[0].plugin, Sharing))
        return pending.decider, standing, shared
    return pending.decider, pending.pod.namespace, pending.lane, standing, filters


def _keys(rule: WakeRule, pending: Pending, change: Change, now: float) -> object:
    try:
        return [plugin.key(pending.pod, change.cluster, now) for plugin in rule.searching(change)]
    except Exception:  # like no other, so that the attempt reports it
        return pending


def _wakes(rule: WakeRule, change: Change, verdicts: NodeVerdicts) -> bool:
    try:
        return rule.wakes(change, verdicts)
    except Exception:  # a failing plugin must not stop the watch; the attempt will report it
        return True
