"""A gang that is partly bound has until its timeout. Then its bound members are deleted."""

import math
from collections.abc import Callable
from itertools import takewhile

from scheduler.engine.actions import Evict
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.outbox import Outbox
from scheduler.engine.timers import Timers
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.contracts import gang_timeout
from scheduler.framework.gangs.roll_call import precedence
from scheduler.framework.gangs.terms import Terms
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Members, PlacedMembers, Roster

_RETRY_SECONDS = 10.0


class Recovery:
    def __init__(
        self, cluster: Cluster, outbox: Outbox, timers: Timers, look_again: Callable[[Gang], None]
    ) -> None:
        self._cluster, self._outbox, self._timers = cluster, outbox, timers
        self._look_again = look_again

    def watch(self, gang: Gang, roster: Roster, terms: Terms, decider: Decider) -> None:
        """Only binds that the watch shows count, or one that is always refused would reset it.

        A gang that has run and has no replacements may be ending, or scaled down. It is left alone.
        """
        gang.terms = terms
        self.notice(gang)
        counted = [roster.bound, roster.succeeded]
        is_wanted = gang.is_starting or _suffice([*counted, roster.waiting], terms)
        is_wanted = is_wanted or (not gang.ran_with and _was_left_behind(roster))
        if _suffice(counted, terms) or not roster.bound or not is_wanted:
            self.stop_watching(gang)
        elif gang.overdue_since == math.inf:
            gang.short_since = min(gang.short_since, self._timers.now)
            timeout = timeout_of(terms, decider, roster, gang.short_since)
            self._timers.set(gang.short_since + timeout, self._time_is_up, gang)

    def notice(self, gang: Gang) -> None:
        """At each change to its members: it may be short again before it is next looked at."""
        roster = self._cluster.gangs.by_key.get(gang.key)
        if roster and gang.terms and is_whole(gang, roster):
            gang.is_starting, gang.ran_with = False, gang.terms.minimum
            self.stop_watching(gang)
        elif roster is None or not roster.bound:
            gang.ran_with = 0
            self.stop_watching(gang)

    def may_release(self, gang: Gang) -> bool:
        """Not one that is short only by a new minimum, is rolling out, or has a budget.

        Nor one with a member that cannot be in its queue: that mistake may be an operator's.
        """
        roster, terms = self._cluster.gangs.by_key.get(gang.key), gang.terms
        if roster and (shares := self._cluster.shares).is_active:
            lodgings = map(shares.lodging, roster.waiting.by_key.values())
            if any(each.mistake and each.is_managed for each in lodgings):
                return False
        if roster is None or terms is None or (gang.is_starting and not gang.ran_with):
            return True
        bound, waiting = roster.bound.by_key.values(), roster.waiting.by_key.values()
        if gang.ran_with:
            is_raised = terms.minimum > gang.ran_with <= len(bound) + len(roster.succeeded)
        else:
            is_raised = terms.is_edited
        is_raised |= any(0 < pod.gang.size < terms.minimum for pod in bound if pod.gang)
        is_rolling = not {*map(_revision, waiting)} <= {None, *map(_revision, bound)}
        budgets = self._cluster.objects(DISRUPTION_BUDGET)
        return not (is_raised or is_rolling or any(map(budgets.selecting, bound)))

    def stop_watching(self, gang: Gang) -> None:
        gang.short_since = gang.overdue_since = math.inf
        self._timers.cancel(self._time_is_up, gang)

    def release(self, gang: Gang) -> None:
        gang.released, gang.is_starting = set(), False
        self.stop_watching(gang)
        self.go_on(gang)

    def go_on(self, gang: Gang) -> None:
        """Until no member has a node. The leader goes last."""
        if gang.released is None or not self._cluster.pods.tally(PlacedMembers).of(gang.key):
            gang.released = None
            self._timers.cancel(self._retry, gang)
            return
        roster, released = self._cluster.gangs.by_key.get(gang.key), gang.released
        latest = reversed(roster.bound.by_key.values()) if roster else ()
        why = f"the rest of gang {gang.key} could not be placed in time"
        if fresh := list(takewhile(lambda pod: pod.key not in released, latest)):
            self._timers.set(self._timers.now + _RETRY_SECONDS, self._retry, gang)
        for pod in sorted(fresh, key=precedence, reverse=True):
            gang.released.add(pod.key)
            self._outbox.send(Evict(pod, pod, pod.node_name, why))

    def _time_is_up(self, gang: Gang) -> None:
        """It gets one more attempt: Berth may have been unable to decide."""
        gang.overdue_since = self._timers.now
        self._look_again(gang)

    def _retry(self, gang: Gang) -> None:
        if gang.released is not None:
            gang.released.clear()
            self._look_again(gang)


def is_whole(gang: Gang, roster: Roster) -> bool:
    return gang.terms is not None and _suffice([roster.bound, roster.succeeded], gang.terms)


def timeout_of(terms: Terms, decider: Decider, roster: Roster, short_since: float) -> float:
    """A PodGroup's is meant for the start, and may be seconds. An older job gets longer."""
    usual = gang_timeout(decider.profile) or math.inf
    oldest = next(iter(roster.bound.by_key.values()), None)
    is_young = oldest is None or short_since - oldest.start_time < usual
    if is_young and terms.start_timeout:
        return terms.wishes.timeout or terms.start_timeout
    return terms.wishes.timeout or max(usual, terms.start_timeout)


def _was_left_behind(roster: Roster) -> bool:
    """Whether a member that waits was there when the others were bound, by an earlier leader."""
    waiting = next(iter(roster.waiting.by_key.values()), None)
    bound = next(reversed(roster.bound.by_key.values()), None)
    return bool(waiting and bound and waiting.created <= bound.start_time)


def _revision(pod: Pod) -> str | None:
    return pod.labels.get("pod-template-hash") or pod.labels.get("controller-revision-hash")


def _suffice(parts: list[Members], terms: Terms) -> bool:
    return sum(map(len, parts)) >= terms.minimum and all(
        sum(part.roles[role] for part in parts) >= least for role, least in terms.roles
    )
