"""Which changes could help a gang that did not fit."""

from collections.abc import Hashable, Set
from dataclasses import replace

from scheduler.engine.wake import reads_object
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.gangs.domains import allowed
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.preempting import evictable, evicts_below
from scheduler.framework.gangs.queueing import held_by_queue
from scheduler.framework.gangs.shapes import Shape, shapes_of
from scheduler.framework.pacing import Pacing
from scheduler.framework.plugin import Reads
from scheduler.framework.queues.contracts import Sharing
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod
from scheduler.model.set_aside import SET_ASIDE, Purpose, key_of

_MAX_SHAPES = 16  # judging more would cost as much as an attempt


class Sleep:
    """It may wake a gang in vain, but never leaves one asleep that could start."""

    def __init__(
        self, party: Party, deficit: int, nominated: Set[int] = frozenset(), *, is_urgent: bool
    ) -> None:
        """At least `deficit` more slots must come free. With 0, any room at all may help."""
        self._party, self._shapes = party, list(dict.fromkeys(party.shape_of.values()))
        self._deficit, self._nominated, self.is_urgent = deficit, nominated, is_urgent
        self._evicts = party.decider.profile.preempts
        self._changed_rows: set[int] = set()
        self._used = {
            ref
            for shape in self._shapes
            for runner, _ in shape.filters
            if runner.plugin.names_objects
            for pod in shape.members
            for ref in runner.plugin.uses(pod, party.decider.cluster)
        }
        members = party.members
        self.rank = -min(pod.priority for pod in members), min(pod.created for pod in members)

    def knows_the_like_of(self, pod: Pod, now: float) -> bool:
        """Whether this further member cannot help either."""
        shape, *others = self._shapes
        if others or _traits(shape.pod) != _traits(pod):
            return False
        fresh = shapes_of([pod], self._party.decider, now)[0].get(pod.key)
        return fresh is not None and fresh.filters == shape.filters and fresh.is_by_amounts

    def outline(self) -> Hashable:
        """Equal for gangs that the bounds rule out together."""
        party, (shape, *others) = self._party, self._shapes
        reservation = party.decider.cluster.get(SET_ASIDE, key_of(Purpose.RESERVATION, party.gang))
        if others or reservation or party.has_held_spares or not shape.is_by_amounts:
            return party.gang
        pod = shape.pod
        asked = pod.requests, len(party.members), party.wishes.required, party.to_come
        return *asked, pod.priority, pod.may_preempt, pod.duration, *shape.filters

    def is_ruled_out(self, now: float) -> bool:
        """By the bounds as they are now, whatever has changed."""
        party = self._party
        has_spares = len(self._shapes) > 1 and len(party.shape_of) > len(party.members)
        if has_spares or party.has_held_spares or self._used:
            return False  # one member cannot stand for the others
        fresh, held = shapes_of([shape.pod for shape in party.counts], party.decider, now)
        if held:
            return False
        shape_of = {pod.key: fresh[party.shape_of[pod.key].pod.key] for pod in party.members}
        party = replace(party, shape_of=shape_of, now=now)
        if party.rights and held_by_queue(party):
            return True
        limit = evicts_below(party)
        return not allowed(party, None if limit is None else evictable(party, limit))

    def is_ended_by(self, change: Change) -> bool:
        what = change.what
        if what is not Changed.POD_CAME and (
            change.row in self._nominated
            or len(self._shapes) > _MAX_SHAPES
            or self._party.has_held_spares
            or not self._used.isdisjoint(change.subjects())
        ):
            return True
        if change.kind is SET_ASIDE and self._deficit <= 0:
            return True
        if any(self._minds(shape, change) for shape in self._shapes[:_MAX_SHAPES]):
            return True
        if what is Changed.NODE:
            self._changed_rows.add(change.row)
        elif what is not Changed.POD_LEFT:
            return what is Changed.POD_CAME and any(
                not shape.is_row_local or shape.pod.affinity.attracted
                for shape in self._shapes[_MAX_SHAPES:]
            )
        self._deficit -= sum(self._slots(shape, change) for shape in self._shapes)
        return self._deficit <= 0

    def _minds(self, shape: Shape, change: Change) -> bool:
        """By more than the room on the changed row."""
        standing = Standing(shape.pod.priority, may_evict=False)
        for runner, key in shape.filters:
            plugin = runner.plugin
            if isinstance(plugin, Sharing):
                may_evict = self._evicts and shape.pod.may_preempt
                is_read = change.what is not Changed.OBJECT or reads_object(plugin, change)
                found = is_read and plugin.wakes(
                    key, change, Standing(standing.priority, may_evict)
                )
            elif change.what is Changed.OBJECT:
                found = reads_object(plugin, change) and (
                    plugin.wakes(key, change, standing)
                    or plugin.key(shape.pod, change.cluster, self._party.now) != key
                )
            elif change.pod is not None:
                is_summed = plugin.reads is Reads.AMOUNTS and not plugin.has_users_rules
                found = not is_summed and plugin.minds(key, change.pod, change.cluster)
            elif change.what in Changed.NODE | Changed.NODE_GONE:
                found = not runner.row_local
            else:  # a start has ended, or an image has come
                found = isinstance(plugin, Pacing) or change.what is Changed.IMAGES
            if found:
                return True
        return False

    def _slots(self, shape: Shape, change: Change) -> int:
        row, pod = change.row, shape.pod
        if row not in self._changed_rows and (
            row >= len(shape.open_rows) or not shape.open_rows[row]
        ):
            return 0
        standing = Standing(pod.priority, self._evicts and pod.may_preempt)
        fitting = (change.room(name, standing) // pod.requests.amount(name) for name in shape.room)
        return max(0, min(fitting, default=MAX_SIZE))


def _traits(pod: Pod) -> object:
    return pod.gang, pod.scheduler_name, pod.requests, pod.priority, pod.may_preempt
