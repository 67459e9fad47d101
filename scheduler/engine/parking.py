"""Refused pods, asleep until a change could help them.

Pods that the filters cannot tell apart sleep as one cohort. A change wakes its oldest member as a
scout, and the next follows only once that one has got through. So one freed slot costs two
attempts, whether ten pods wait for it or ten thousand.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush

from scheduler.engine.pending import Pending
from scheduler.engine.wake import NodeVerdicts, WakeRule
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.decider import Held, NoRoom


@dataclass(eq=False, slots=True)
class _Cohort:
    signature: Hashable
    rule: WakeRule
    members: dict[int, Pending] = field(default_factory=dict)  # by arrival
    arrivals: list[int] = field(default_factory=list)  # a heap; may list members that have left
    scout: Pending | None = None


class Parking:
    def __init__(self, release: Callable[[Pending], None]) -> None:
        self._release = release
        self._cohorts: dict[Hashable, _Cohort] = {}
        self._cohort_of: dict[Pending, _Cohort] = {}
        self._scouting_for: dict[Pending, _Cohort] = {}
        self._asleep: dict[int, dict[_Cohort, None]] = {each.value: {} for each in Changed}

    def park(self, pending: Pending, decision: Held | NoRoom, standing: Standing) -> None:
        signature: Hashable = pending
        if isinstance(decision, NoRoom):
            filters = tuple(decision.attempt.filtering.filters)
            signature = (pending.decider, pending.pod.namespace, standing, filters)
        rule = WakeRule(decision, standing)
        cohort = self._cohorts.setdefault(signature, _Cohort(signature, rule))
        # This refusal is the latest word on the whole cohort, even if a scout is out.
        cohort.rule = rule
        if cohort.scout is not None:
            del self._scouting_for[cohort.scout]
            cohort.scout = None
        cohort.members[pending.arrival] = pending
        heappush(cohort.arrivals, pending.arrival)
        self._cohort_of[pending] = cohort
        self._listen(cohort, rule.lifted_by)

    def leave(self, pending: Pending) -> bool:
        """Takes the pod out, and says whether it was parked."""
        cohort = self._cohort_of.pop(pending, None)
        if cohort is None:
            return False
        del cohort.members[pending.arrival]
        if not cohort.members and cohort.scout is None:
            self._disband(cohort)
        elif len(cohort.arrivals) > 2 * len(cohort.members) + 16:
            cohort.arrivals = list(cohort.members)
            heapify(cohort.arrivals)
        return True

    def moved_on(self, pending: Pending) -> None:
        """Called after each attempt, and when a pod goes: a scout that is not back is followed."""
        if cohort := self._scouting_for.pop(pending, None):
            self._send_scout(cohort)

    def notice(self, change: Change) -> None:
        verdicts: NodeVerdicts = {}
        listening = self._asleep[change.what.value]
        for cohort in [each for each in listening if _wakes(each.rule, change, verdicts)]:
            self._listen(cohort, 0)
            self._send_scout(cohort)

    def _send_scout(self, cohort: _Cohort) -> None:
        if not cohort.members:
            self._disband(cohort)
            return
        while (scout := cohort.members.pop(heappop(cohort.arrivals), None)) is None:
            pass
        cohort.scout = scout
        self._scouting_for[scout] = self._cohort_of.pop(scout)
        self._release(scout)

    def _listen(self, cohort: _Cohort, changes: int) -> None:
        for what, cohorts in self._asleep.items():
            if changes & what:
                cohorts[cohort] = None
            else:
                cohorts.pop(cohort, None)

    def _disband(self, cohort: _Cohort) -> None:
        self._listen(cohort, 0)
        del self._cohorts[cohort.signature]


def _wakes(rule: WakeRule, change: Change, verdicts: NodeVerdicts) -> bool:
    try:
        return rule.wakes(change, verdicts)
    except Exception:  # a failing plugin must not stop the watch; the attempt will report it
        return True
