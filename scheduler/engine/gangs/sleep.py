"""Which changes could help a gang that did not fit."""

from collections.abc import Set

from scheduler.engine.wake import reads_object
from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.shapes import Shape
from scheduler.framework.pacing import Pacing
from scheduler.framework.plugin import Reads
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod

_MAX_SHAPES = 16  # judging more would cost as much as an attempt


class Sleep:
    """It may wake a gang in vain, but never leaves one asleep that could start."""

    def __init__(self, party: Party, deficit: int, nominated: Set[int] = frozenset()) -> None:
        """At least `deficit` more slots must come free."""
        self._shapes = list(dict.fromkeys(party.shape_of.values()))
        self._deficit, self._nominated = deficit, nominated
        self._evicts = party.decider.profile.preempts
        self._changed_rows: set[int] = set()

    def knows_the_like_of(self, pod: Pod) -> bool:
        """Whether this further member cannot help either."""
        shape, *others = self._shapes
        return not others and shape.is_by_amounts and _outline(shape.pod) == _outline(pod)

    def is_ended_by(self, change: Change) -> bool:
        what = change.what
        if what is not Changed.POD_CAME and (
            change.row in self._nominated or len(self._shapes) > _MAX_SHAPES
        ):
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
            if change.what is Changed.OBJECT:
                found = reads_object(plugin, change) and plugin.wakes(key, change, standing)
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


def _outline(pod: Pod) -> object:
    return pod.gang, pod.requests, pod.priority, pod.node_selector, pod.affinity, pod.tolerations
