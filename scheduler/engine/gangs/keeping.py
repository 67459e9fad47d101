"""Room for a started gang: for its missing members, and for the pods that are yet to come."""

import math
from collections.abc import Callable, Hashable

from scheduler.engine.gangs.gang import Gang
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.party import Seat
from scheduler.framework.gangs.terms import Terms
from scheduler.framework.gangs.to_come import owed, room_to_come
from scheduler.model.set_aside import SET_ASIDE, Purpose, SetAside, by_node, key_of
from scheduler.state.gangs import PlacedMembers

# Room on many nodes takes long to work out, so for a moment more is kept than is owed.
_MANY_NODES, _PAUSE_PER_NODE = 100, 0.0005


class Keeping:
    def __init__(self, view: View, timers: Timers, look_again: Callable[[Gang], None]) -> None:
        self._view, self._timers, self._look_again = view, timers, look_again

    def for_missing(self, gang: Gang, seats: list[Seat]) -> None:
        names = self._view.cluster.nodes.names
        if not seats:
            self.drop(Purpose.MISSING, gang.key)
            return
        nodes = by_node((names[seat.row], seat.pod.requests) for seat in seats)
        priority = min(seat.pod.priority for seat in seats)
        queue = self._view.cluster.shares.queue_name_of(seats[0].pod)
        aside = SetAside(
            Purpose.MISSING, gang.key, f"gang {gang.key}", priority, nodes, queue=queue
        )
        self._view.set_object(SET_ASIDE, aside.key, aside)

    def for_pods_to_come(self, gang: Gang, terms: Terms, decider: Decider, timeout: float) -> None:
        """Until all have come once, or none has for as long as the timeout."""
        cluster, now = self._view.cluster, self._timers.now
        placed = cluster.pods.tally(PlacedMembers).of(gang.key).by_key
        if not terms.resources or not placed:
            self.drop_all_to_come(gang)
            return
        if len(placed) > gang.most_placed and gang.owed != ():
            latest = now if gang.most_placed else max(pod.start_time for pod in placed.values())
            gang.most_placed, gang.owed_until = len(placed), min(latest, now) + timeout
        amounts = owed(terms, cluster) if now < gang.owed_until else ()
        if not amounts:
            gang.owed_until = -math.inf
            self._timers.cancel(self._look_again, gang)
            self.drop(Purpose.TO_COME, gang.key)
        elif amounts != gang.owed and now < gang.owed_stands_until:
            self._timers.set(gang.owed_stands_until, self._look_again, gang)
            return
        elif amounts != gang.owed:
            aside, _ = room_to_come(terms, next(reversed(placed.values())), decider, now)
            self._view.set_object(SET_ASIDE, aside.key, aside)
            if len(aside.nodes) > _MANY_NODES:
                gang.owed_stands_until = now + _PAUSE_PER_NODE * len(aside.nodes)
        if amounts:
            self._timers.set(gang.owed_until, self._look_again, gang)
        gang.owed = amounts

    def drop_all_to_come(self, gang: Gang) -> None:
        gang.owed, gang.most_placed, gang.owed_until = None, 0, -math.inf
        self._timers.cancel(self._look_again, gang)
        self.drop(Purpose.TO_COME, gang.key)

    def drop(self, purpose: Purpose, holder: Hashable) -> None:
        if self._view.cluster.objects(SET_ASIDE).by_key:
            self._view.set_object(SET_ASIDE, key_of(purpose, holder), None)
