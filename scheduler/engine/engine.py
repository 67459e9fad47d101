"""The engine's face: `handle` events, `step` through the queue, `take_actions`."""

from itertools import count
from typing import Any

from scheduler.engine.actions import Action
from scheduler.engine.cycle import Cycle
from scheduler.engine.events import Event, Gone, Listed, Listing, Seen, Unreadable
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.preview import Preview, preview
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.cache import VectorCache
from scheduler.framework.change import Change
from scheduler.framework.decider import Decider
from scheduler.framework.profile import Settings
from scheduler.framework.shards import Shards
from scheduler.model.kind import Kind, Object
from scheduler.model.kinds import NODE, POD
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster

WINDOW = 64


class Engine:
    """It has no I/O and no clock: the same events at the same times give the same actions."""

    def __init__(
        self, settings: Settings, *, window: int = WINDOW, shards: Shards | None = None
    ) -> None:
        """`window` bounds the binds and evictions that are unanswered while it goes on deciding."""
        self.cluster = Cluster()
        self.kinds = _watched_kinds(settings)
        cache = VectorCache(self.cluster, shards or Shards.for_this_machine(settings.parallelism))
        self._deciders = {
            profile.name: Decider(profile, self.cluster, cache, settings.seed)
            for profile in settings.profiles
        }
        self._timers = Timers()
        self._outbox = Outbox(window)
        self._view = View(self.cluster, self._notice)
        self._queue = Queue(settings, self.cluster, self._timers)
        self._cycle = Cycle(self._view, self._queue, self._outbox, self._timers)
        self._arrivals = count()
        self._unlisted: dict[Kind[Any], set[str]] = {}  # while listing: keys not seen again yet

    def handle(self, event: Event, now: float) -> None:
        self._timers.now = now
        match event:
            case Seen(kind, seen):
                if kind in self._unlisted:
                    self._unlisted[kind].discard(seen.key)
                self._apply(kind, seen)
            case Gone(kind, gone):
                self._remove(kind, gone.key)
            case Unreadable(kind, key):
                # A pod may still take the room that it did; a node may no longer offer it.
                self._unlisted.get(kind, set()).discard(key)
                if kind is NODE:
                    self._remove(kind, key)
            case Listing(kind):
                self._unlisted[kind] = self._known_keys(kind)
            case Listed(kind):
                for key in sorted(self._unlisted.pop(kind, ())):
                    self._remove(kind, key)
            case _:
                self._cycle.answered(event)

    def step(self, now: float, *, decide: bool = True) -> bool:
        """Runs what is due and tries one pod. False means that only an event or time can help."""
        self._timers.now = now
        self._timers.run_due()
        pending = None
        if decide and self._outbox.has_room and not self._unlisted:
            pending = self._queue.pop()
        if pending is not None and self._queue.is_worth_trying(pending):
            self._cycle.attempt(pending)
        self._cycle.reporting.flush()
        return pending is not None

    def take_actions(self) -> list[Action]:
        return self._outbox.take()

    def next_timer(self) -> float | None:
        """When `step` next has something to do, if no event comes first."""
        return self._timers.next_due()

    @property
    def is_saturated(self) -> bool:
        """Whether writes, not decisions, set the pace."""
        return not self._outbox.has_room

    @property
    def is_writing(self) -> bool:
        return bool(self._outbox.unanswered)

    @property
    def binds_are_settled(self) -> bool:
        """Whether no bind that was sent could still land unnoticed."""
        return not self._cycle.binding.any_in_doubt()

    def preview(self, pod: Pod, now: float) -> Preview:
        """Changes nothing. The pod's `schedulerName` must be a profile's."""
        return preview(self._deciders[pod.scheduler_name], pod, now)

    def _apply(self, kind: Kind[Any], seen: Object) -> None:
        if isinstance(seen, Pod):
            self._apply_pod(seen)
        elif isinstance(seen, Node):
            self._view.set_node(seen)
        else:
            self._view.set_object(kind, seen.key, seen)

    def _apply_pod(self, pod: Pod) -> None:
        pending = self._cycle.pending.get(pod.key)
        known = pending.pod if pending else self.cluster.pods.by_key.get(pod.key)
        if known is not None and known.uid != pod.uid:  # replaced while the watch was down
            self._remove(POD, pod.key)
            pending = None
        if pod.node_name and not pod.finished:
            self._view.place(pod, self.cluster.row_for(pod.node_name))
            if pending is not None:
                self._cycle.dismiss(pending, pod.node_name)
            self._cycle.evictions.proceed(pod.key)
            return
        decider = self._deciders.get(pod.scheduler_name)
        if decider is None or pod.finished or pod.terminating or decider.is_gated(pod):
            self._remove(POD, pod.key)
        elif pending is not None:
            self._cycle.update(pending, pod)
        else:
            self._remove(POD, pod.key)  # bound only in a past that a restored etcd has forgotten
            self._cycle.admit(Pending(pod, next(self._arrivals), decider))

    def _remove(self, kind: Kind[Any], key: str) -> None:
        if kind is POD:
            if pending := self._cycle.pending.get(key):
                self._cycle.dismiss(pending)
            self._cycle.evictions.forget(key)
            self._view.unplace(key)
        elif kind is NODE:
            self._view.remove_node(key)
        else:
            self._view.set_object(kind, key, None)

    def _known_keys(self, kind: Kind[Any]) -> set[str]:
        if kind is POD:
            return {*self.cluster.pods.by_key, *self._cycle.pending}
        if kind is NODE:
            return {node.name for node in self.cluster.nodes.at if node is not None}
        return set(self.cluster.objects(kind).by_key)

    def _notice(self, change: Change) -> None:
        # Whatever happens on a nominated node may complete the nomination, or void it.
        self._cycle.wake_nominees(change.row)
        self._queue.parking.notice(change, self._timers.now)


def _watched_kinds(settings: Settings) -> tuple[Kind[Any], ...]:
    kinds: list[Kind[Any]] = [NODE, POD]
    for profile in settings.profiles:
        for plugin in (*profile.gates, *profile.filters, *(each for each, _ in profile.scores)):
            kinds += plugin.watches
        for post_filter in profile.post_filters:
            kinds += post_filter.watches
    return tuple(dict.fromkeys(kinds))
