"""Pods that wait for their turn with an extender.

An extender may keep count of what it has promised, so it is asked about one pod at a time, as
kube-scheduler does. Pods that need another extender, or none, go past.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import cast

import msgspec
import numpy as np

from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.view import View
from scheduler.framework.attempt import Attempt
from scheduler.framework.extenders import Endpoint
from scheduler.framework.filtering import Filtering
from scheduler.framework.profile import Settings
from scheduler.framework.queue_order import Ordering, Unit
from scheduler.model.pod import Pod
from scheduler.state.trial import Trial

Needs = tuple[Endpoint, ...]

_AFTER_ANY_ARRIVAL = 2**53  # so that a ticket never makes a job seem older than it is


@dataclass(eq=False, slots=True)
class _Place(Unit):
    """It counts as arriving now, or pods that keep coming back would keep new ones out."""

    pending: Pending
    needs: Needs


class Lanes:
    def __init__(self, settings: Settings, view: View, queue: Queue) -> None:
        self._view, self._queue = view, queue
        self._lanes: dict[Needs, Ordering] = {}
        queue.side_orders = self._lanes.values()
        self._places: dict[Pending, _Place] = {}
        self._tickets = count(_AFTER_ANY_ARRIVAL)
        self._stand_ins: dict[Pending, Pod] = {}
        self._can_be_passed = all(each.managed_resources for each in settings.extenders)
        self.lowest_priority = 0  # of any pod so far

    def __len__(self) -> int:
        return len(self._places)

    def add(self, pending: Pending, needs: Needs, now: float) -> None:
        earlier = self._leave_lane(pending)
        ticket = earlier.arrival if earlier else next(self._tickets)
        place = self._places[pending] = _Place(pending.pod, ticket, pending, needs)
        self._join_lane(place)
        is_above_others = pending.pod.priority > self.lowest_priority
        # One that an extender has turned down is likely to be again.
        if self._can_be_passed and is_above_others and not pending.waits_out_backoff:
            with suppress(Exception):  # its attempt reports a plugin's failure
                self._keep_room(pending, now)

    def pop(self, busy: set[Endpoint]) -> tuple[Pending, Needs] | None:
        """Its room stays kept until `remove`."""
        for place in self._firsts():
            if busy.isdisjoint(place.needs):
                self._leave_lane(place.pending)
                return place.pending, place.needs
            busy = busy.union(place.needs)  # or its extenders might never be free together
        return None

    def defer(self, preemptor: Pending, now: float) -> bool:
        """Has it wait, if it would fit but for room that is kept for pods in line."""
        pod = preemptor.pod
        holds = self._view.cluster.holds.by_key
        kept = [each for each in self._stand_ins.values() if each.priority >= pod.priority]
        with Trial(self._view.cluster) as trial:
            for stand_in in (each for each in kept if each.key in holds):
                trial.release_hold(stand_in.key)
            if not (kept and preemptor.decider.fits_somewhere(pod, now)):
                return False
        self._queue.retry_after(preemptor, self._queue.backoff(1))
        return True

    def remove(self, pending: Pending) -> None:
        self._leave_lane(pending)
        if stand_in := self._stand_ins.pop(pending, None):
            self._view.hold(stand_in, "")

    def reorder(self) -> None:
        for lane in self._lanes.values():
            lane.reorder()

    def regroup(self) -> None:
        """The queues are others now, or pods are in other ones."""
        self._lanes.clear()
        for place in self._places.values():
            self._join_lane(place)
        for pending, stand_in in list(self._stand_ins.items()):
            if self._is_queued(pending.pod):
                del self._stand_ins[pending]
                self._view.hold(stand_in, "")

    def _firsts(self) -> Iterator[_Place]:
        """One of each lane, in their order."""
        firsts = [cast(_Place, lane.first()) for lane in self._lanes.values()]
        if len(firsts) < 2 or not self._queue.is_fair:
            yield from sorted(firsts, key=lambda each: (-each.pod.priority, each.arrival))
            return
        order = self._queue.new_order()
        for place in firsts:
            order.push(place)
        while (first := order.first()) is not None:
            order.discard(first)
            yield cast(_Place, first)

    def _is_queued(self, pod: Pod) -> bool:
        shares = self._view.cluster.shares
        return shares.is_active and shares.lodging(pod).share is not None

    def _join_lane(self, place: _Place) -> None:
        if place.needs not in self._lanes:
            self._lanes[place.needs] = self._queue.new_order()
        self._lanes[place.needs].push(place)

    def _leave_lane(self, pending: Pending) -> _Place | None:
        if place := self._places.pop(pending, None):
            self._lanes[place.needs].discard(place)
            if not self._lanes[place.needs]:
                del self._lanes[place.needs]
        return place

    def _keep_room(self, pending: Pending, now: float) -> None:
        """Or lower pods that go past could take it all, only to be evicted for this one.

        Not for a pod in a queue, whose priority must keep no room from other queues.
        """
        pod, cluster = pending.pod, self._view.cluster
        if pending in self._stand_ins or pod.key in cluster.holds.by_key or self._is_queued(pod):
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
