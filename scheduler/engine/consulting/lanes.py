"""Pods that wait for their turn with an extender.

An extender may keep count of what it has promised, so it is asked about one pod at a time, as
kube-scheduler does. Pods that need another extender, or none, go past.
"""

from contextlib import suppress
from typing import cast

import msgspec
import numpy as np

from scheduler.engine.pending import Pending
from scheduler.engine.view import View
from scheduler.framework.attempt import Attempt
from scheduler.framework.extenders import Endpoint
from scheduler.framework.filtering import Filtering
from scheduler.framework.profile import Settings
from scheduler.framework.queue_order import QueueOrder
from scheduler.model.pod import Pod

Needs = tuple[Endpoint, ...]


class Lanes:
    def __init__(self, settings: Settings, view: View) -> None:
        self._settings, self._view = settings, view
        self._lanes: dict[Needs, QueueOrder] = {}  # the one that was served last comes last
        self._needs: dict[Pending, Needs] = {}
        self._stand_ins: dict[Pending, Pod] = {}
        self._can_be_passed = all(each.managed_resources for each in settings.extenders)
        self.lowest_priority = 0  # of any pod so far

    def __len__(self) -> int:
        return len(self._needs)

    def add(self, pending: Pending, needs: Needs, now: float) -> None:
        self._leave_lane(pending)
        self._needs[pending] = needs
        self._lanes.setdefault(needs, QueueOrder(self._settings.queue_order)).push(pending)
        if self._can_be_passed and pending.pod.priority > self.lowest_priority:
            with suppress(Exception):  # its attempt reports a plugin's failure
                self._keep_room(pending, now)

    def pop(self, busy: set[Endpoint]) -> tuple[Pending, Needs] | None:
        """Its room stays kept until `remove`."""
        free = (lane.first() for needs, lane in self._lanes.items() if busy.isdisjoint(needs))
        first = max(filter(None, free), key=lambda unit: unit.pod.priority, default=None)
        if first is None:
            return None
        pending = cast(Pending, first)
        needs = self._needs[pending]
        self._lanes[needs] = self._lanes.pop(needs)
        self._leave_lane(pending)
        return pending, needs

    def remove(self, pending: Pending) -> None:
        self._leave_lane(pending)
        if stand_in := self._stand_ins.pop(pending, None):
            self._view.hold(stand_in, "")

    def reorder(self) -> None:
        for lane in self._lanes.values():
            lane.reorder()

    def _leave_lane(self, pending: Pending) -> None:
        if needs := self._needs.pop(pending, None):
            self._lanes[needs].discard(pending)
            if not self._lanes[needs]:
                del self._lanes[needs]

    def _keep_room(self, pending: Pending, now: float) -> None:
        """Or lower pods that go past could take it all, only to be evicted for this one."""
        pod, cluster = pending.pod, self._view.cluster
        if pending in self._stand_ins or pod.key in cluster.holds.by_key:
            return
        stand_in = msgspec.structs.replace(pod, key=f"{pod.key} waiting", priority=pod.priority - 1)
        with pending.decider.attempting(pod, now) as attempt:
            if not isinstance(attempt, Attempt):
                return
            beside_others = Filtering(cluster, attempt.filtering.filters, stand_in.priority)
            if not len(rows := np.flatnonzero(beside_others.feasible())):
                return
            node = cluster.nodes.names[attempt.best(rows)]
        self._stand_ins[pending] = stand_in
        self._view.hold(stand_in, node)
