"""Between a decision and its bind: a pod keeps its room while what it reserved is written."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from scheduler.engine.binding import Binding
from scheduler.engine.editing import Editing, Ended, Outcome
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.change import Change, Changed
from scheduler.framework.decider import Reserved, describe_failure
from scheduler.framework.plugin import PodError
from scheduler.framework.reservation import Reservation
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.subscriptions import Subscriptions


@dataclass(eq=False, slots=True)
class _Step:
    plugin: str
    reservation: Reservation
    deadline: float
    unlanded: int
    failure: Outcome | None = None


class Preparing:
    """Events only make a pod due. It is looked at in `resume_one`, when the view is current."""

    def __init__(
        self,
        cluster: Cluster,
        binding: Binding,
        editing: Editing,
        timers: Timers,
        give_up: Callable[[Pending, str], None],
    ) -> None:
        """`give_up` gets the error, or nothing if the pod is simply to be tried again."""
        self._cluster, self._binding, self._editing = cluster, binding, editing
        self._timers, self._give_up = timers, give_up
        self._steps: dict[Pending, list[_Step]] = {}
        self._watchers: Subscriptions[Pending] = Subscriptions()
        self._due: OrderedDict[Pending, None] = OrderedDict()

    def __contains__(self, pending: Pending) -> bool:
        return pending in self._steps

    def pods(self) -> Iterator[Pod]:
        """The last to begin comes first."""
        return (pending.pod for pending in reversed(self._steps))

    def begin(self, pending: Pending, reserved: Reserved) -> None:
        now = self._timers.now
        steps = self._steps[pending] = [
            _Step(plugin.name, each, now + each.timeout, len(each.edits))
            for plugin, each in reserved
        ]
        self._watchers.set(pending, (ref for _, each in reserved for ref in each.watched))
        for step in steps:
            for edit in step.reservation.edits:
                self._editing.submit(edit, partial(self._edit_ended, pending, step))
        self._make_due(pending)

    def forget(self, pending: Pending) -> None:
        """Its edits still run to their end."""
        if self._steps.pop(pending, None):
            self._due.pop(pending, None)
            self._timers.cancel(self._make_due, pending)
            self._watchers.discard(pending)

    def release(self, pending: Pending, ended: Ended = lambda _: None) -> None:
        """For a pod of which no bind can land. Its next attempt uses or frees what stays taken."""
        with suppress(Exception):  # that attempt reports a plugin's failure
            for edit in pending.decider.release(pending.pod):
                self._editing.submit(edit, ended)

    def notice(self, change: Change) -> None:
        if change.kind is not None:
            for pending in self._watchers.of(change.subjects()):
                if not any(step.unlanded for step in self._steps[pending]):  # else it is due then
                    self._due[pending] = None
        elif change.what is Changed.NODE_GONE:
            on_it = self._cluster.pods.by_row.get(change.row, ())
            self._due.update({each: None for each in self._steps if each.pod.key in on_it})

    def resume_one(self) -> bool:
        if not self._due:
            return False
        pending, _ = self._due.popitem(last=False)
        try:
            self._resume(pending)
        except Exception as error:  # whatever a plugin makes of one pod, the others go on
            self._give_up(pending, describe_failure(error))
        return True

    def _resume(self, pending: Pending) -> None:
        deadlines = []
        for step in self._steps[pending]:
            try:
                if step.failure is not None and not step.failure.error:
                    self._give_up(pending, "")
                    return
                if self._is_waiting(step):
                    deadlines.append(step.deadline)
            except PodError as error:
                self._give_up(pending, f'running PreBind plugin "{step.plugin}": {error}')
                return
        pod = pending.pod
        row = self._cluster.pods.row_of[pod.key]
        if deadlines and self._cluster.nodes.present[row]:
            self._timers.set(min(deadlines), self._make_due, pending)
        elif pod.key not in self._cluster.evicting and pending.decider.still_fits(
            pod, row, self._timers.now
        ):
            self.forget(pending)
            self._binding.proceed(pending)
        else:
            self._give_up(pending, "")

    def _is_waiting(self, step: _Step) -> bool:
        """Raises a PodError if the step has failed."""
        reservation = step.reservation
        if step.failure is not None:
            raise PodError(step.failure.error)
        if step.unlanded:
            awaited = "the API server to confirm a write"
        else:
            awaited = reservation.awaited(self._cluster) if reservation.awaited else ""
        if awaited and self._timers.now >= step.deadline:
            raise PodError(f"waited {reservation.timeout:g} s in vain for {awaited}")
        return bool(awaited)

    def _edit_ended(self, pending: Pending, step: _Step, outcome: Outcome) -> None:
        step.unlanded -= 1
        if not outcome.landed and not (step.failure and step.failure.error):
            step.failure = outcome
        if step.failure or not step.unlanded:
            self._make_due(pending)

    def _make_due(self, pending: Pending) -> None:
        if pending in self._steps:
            self._due[pending] = None
