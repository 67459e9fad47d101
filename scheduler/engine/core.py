"""What the scheduler and the extender share: a view that events keep up, and writes going out."""

from abc import ABC, abstractmethod
from itertools import count
from typing import Any, Protocol

from scheduler.engine.actions import Action
from scheduler.engine.binding import Binding
from scheduler.engine.editing import Editing
from scheduler.engine.events import (
    Answer,
    Event,
    Fault,
    Fetched,
    Gone,
    Listed,
    Listing,
    NodesMeasured,
    PodsMeasured,
    Seen,
    Served,
    Unreadable,
)
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.engine.witness import Witness
from scheduler.framework.cache import VectorCache
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Decider
from scheduler.framework.metrics import Metrics
from scheduler.framework.pacing import decider_type
from scheduler.framework.profile import Settings
from scheduler.framework.queues.contracts import TenantOrder, heeds_queues
from scheduler.framework.remembering import ReadsHistory
from scheduler.framework.shards import Shards
from scheduler.model.kind import Kind, Object, Ref
from scheduler.model.kinds import NODE, POD
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.usage import NodeReadings
from scheduler.state.cluster import Cluster

WINDOW = 64
_MAX_REJECTION_REASONS = 32


class Desk(Protocol):
    """Looks after the pods that are waiting for a node."""

    pending: dict[str, Pending]
    binding: Binding

    def admit(self, pending: Pending) -> None: ...

    def update(self, pending: Pending, pod: Pod) -> None:
        """The watch shows the pod, still unbound."""

    def dismiss(self, pending: Pending, bound_to: str = "") -> None:
        """The pod is bound, or gone, or no longer to be scheduled."""

    def answered(self, answer: Answer) -> None: ...


class Core(ABC):
    """It has no I/O and no clock: the same events at the same times give the same actions."""

    _desk: Desk

    def __init__(self, settings: Settings, window: int, shards: Shards | None) -> None:
        """`window` bounds the binds and evictions that are unanswered while it goes on deciding."""
        self.settings = settings
        self.window = window
        self.cluster = Cluster()
        self.metrics = Metrics()
        self.last_rejection = ""
        self._gated: set[str] = set()
        self.kinds = _watched_kinds(settings)
        cache = VectorCache(self.cluster, shards or Shards.for_this_machine(settings.parallelism))
        self.deciders = {
            profile.name: decider_type(profile)(
                profile, self.cluster, cache, settings.seed, self.metrics
            )
            for profile in settings.profiles
        }
        sharing = {each.name for each in settings.profiles if heeds_queues(each)}
        self.cluster.shares.manages = sharing.__contains__
        self._timers = Timers()
        self._outbox = Outbox(window)
        self._view = View(self.cluster, self._notice)
        self._editing = Editing(self._view, self._outbox, self._timers)
        self._arrivals = count()
        self._unlisted: dict[Kind[Any], set[str]] = {}  # while listing: keys not seen again yet
        if any(isinstance(each, ReadsHistory) for each in settings.plugins()):
            self.keep_history()

    def keep_history(self) -> Witness:
        self._view.witness = Witness(self.cluster, self._timers, self._notice)
        return self._view.witness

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
            case Served(kind, is_served):
                self._view.set_served(kind, is_served)
            case Fault(kind, why):
                self._view.set_fault(kind, why)
            case Fetched(plugin, data):
                plugin.receive(data)
                for decider in self.deciders.values():
                    decider.forget_results_of(plugin)
                self._notice(Change(Changed.OBJECT, self.cluster, fed=plugin))
            case NodesMeasured(readings):
                self._measure(readings)
            case PodsMeasured(pod_readings, interval):
                self.cluster.loads.observe(pod_readings, interval, now)
            case _:
                self._answered(event)

    @abstractmethod
    def step(self, now: float, *, decide: bool = True) -> bool:
        """Runs what is due and tries one pod. False means that only an event or time can help."""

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
        """Whether no bind or edit that was sent could still land unnoticed."""
        return not self._desk.binding.any_unsettled() and not self._editing.any_unsettled()

    def unsettled(self) -> list[Ref]:
        """The objects that a new leader must fence, besides the pending pods."""
        plugins = (plugin for each in self.deciders.values() for plugin in each.reserving)
        return list(dict.fromkeys(ref for each in plugins for ref in each.unsettled(self.cluster)))

    @property
    def binds_under_way(self) -> int:
        return len(self._desk.binding)

    @property
    def binds_in_doubt(self) -> int:
        return self._desk.binding.count_in_doubt()

    @abstractmethod
    def _notice(self, change: Change) -> None: ...

    def _answered(self, answer: Answer) -> None:
        self._desk.answered(answer)

    def _measure(self, readings: NodeReadings) -> None:
        if readings or self.cluster.loads.readings:
            self.cluster.measure(readings, self._timers.now)
            for plugin in self.settings.measuring:
                self._notice(Change(Changed.OBJECT, self.cluster, fed=plugin))

    def _decider_for(self, pod: Pod) -> Decider | None:
        return self.deciders.get(pod.scheduler_name)

    def _apply(self, kind: Kind[Any], seen: Object) -> None:
        if isinstance(seen, Pod):
            self._apply_pod(seen)
        elif isinstance(seen, Node):
            self._view.set_node(seen)
        else:
            self._editing.seen(kind, seen.key, seen)

    def _apply_pod(self, pod: Pod) -> None:
        pending = self._desk.pending.get(pod.key)
        known = pending.pod if pending else self.cluster.pods.by_key.get(pod.key)
        if known is not None and known.uid != pod.uid:  # replaced while the watch was down
            self._remove_pod(pod.key)
            pending = None
        if pod.gang or pod.key in self.cluster.gangs:
            self._note_member(pod.key, pod)
        if pod.node_name and not pod.finished:
            self._place_pod(pod, pending)
            return
        decider = self._decider_for(pod)
        if pod.rejection and known is not None and decider is not None:
            self._count_rejection(pod)
        if pod.node_name and self._view.witness:
            self._view.witness.finished(pod)
        if pod.finished or pod.terminating:
            self._remove_pod(pod.key)
        elif decider is None:
            # Another scheduler has evicted pods for it, and would have to evict more.
            self._view.unplace(pod.key)
            self._view.hold(pod, "" if pod.gates else pod.nominated_node)
        elif decider.is_gated(pod):
            self._remove_pod(pod.key)
            self._gated.add(pod.key)
        elif pending is not None:
            self._desk.update(pending, pod)
        else:
            self._remove_pod(pod.key)  # bound only in a past that a restored etcd has forgotten
            pending = Pending(pod, next(self._arrivals), decider, self._timers.now)
            pending.was_listed = POD in self._unlisted
            self._desk.admit(pending)

    def _note_member(self, key: str, pod: Pod | None) -> None:
        self.cluster.gangs.note(key, pod)

    def _place_pod(self, pod: Pod, pending: Pending | None) -> None:
        self._view.place(pod, self.cluster.row_for(pod.node_name))
        if pending is not None:
            self._desk.dismiss(pending, pod.node_name)
        self._stop_expecting(pod.key)

    def _remove_pod(self, key: str) -> None:
        if pending := self._desk.pending.get(key):
            self._desk.dismiss(pending)
        self._view.unplace(key)
        self._stop_expecting(key)

    def _stop_expecting(self, key: str) -> None:
        self._gated.discard(key)
        if holder := self.cluster.holds.by_key.get(key):
            self._view.hold(holder, "")

    def _count_rejection(self, pod: Pod) -> None:
        counts = self.metrics.kubelet_rejections
        is_listed = pod.rejection in counts or len(counts) < _MAX_REJECTION_REASONS
        counts[pod.rejection if is_listed else "Other"] += 1
        self.last_rejection = f"pod {pod.key} on {pod.node_name}: {pod.rejection}"

    def _remove(self, kind: Kind[Any], key: str) -> None:
        if kind is POD:
            self._note_member(key, None)
            self._remove_pod(key)
        elif kind is NODE:
            self._view.remove_node(key)
        else:
            self._editing.seen(kind, key, None)

    def _known_keys(self, kind: Kind[Any]) -> set[str]:
        if kind is POD:
            return {
                *self.cluster.pods.by_key,
                *self._desk.pending,
                *self.cluster.holds.by_key,
                *self.cluster.gangs.pod_keys(),
                *self._gated,
            }
        if kind is NODE:
            return {node.name for node in self.cluster.nodes.at if node is not None}
        return set(self.cluster.objects(kind).by_key)


def _watched_kinds(settings: Settings) -> tuple[Kind[Any], ...]:
    plugins = (plugin for profile in settings.profiles for plugin in profile.plugins())
    kinds: list[Kind[Any]] = [NODE, POD, *(kind for each in plugins for kind in each.watches)]
    if isinstance(settings.queue_order, TenantOrder):
        kinds += settings.queue_order.watches
    return tuple(dict.fromkeys(kinds))
