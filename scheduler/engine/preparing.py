"""Between a decision and its bind: a pod keeps its room while what it reserved is written."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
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
from scheduler.state.trial import Trial


@dataclass(eq=False, slots=True)
class _Step:
    plugin: str
    reservation: Reservation
    deadline: float
    unlanded: int
    failure: Outcome | None = None


@dataclass(eq=False, slots=True)
class Fellows:
    """Pods of which none is bound until all can be."""

    members: list[Pending]
    ready: set[Pending] = field(default_factory=set)
    is_broken: bool = False
    have_gone_on: bool = False

    @property
    def are_waiting(self) -> bool:
        return not (self.is_broken or self.have_gone_on)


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
        self._fellows: dict[Pending, Fellows] = {}
        self._watchers: Subscriptions[Pending] = Subscriptions()
        self._due: OrderedDict[Pending, None] = OrderedDict()

    def __contains__(self, pending: Pending | None) -> bool:
        return pending in self._steps

    def pods(self) -> Iterator[Pod]:
        """The last to begin comes first."""
        return (pending.pod for pending in reversed(self._steps))

    def begin(self, pending: Pending, reserved: Reserved, fellows: Fellows | None = None) -> None:
        now = self._timers.now
        if fellows is not None:
            self._fellows[pending] = fellows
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
        if self._steps.pop(pending, None) is not None:
            if fellows := self._fellows.pop(pending, None):
                self.disband(fellows)
            self._due.pop(pending, None)
            self._timers.cancel(self._make_due, pending)
            self._watchers.discard(pending)

    def disband(self, fellows: Fellows) -> None:
        if not fellows.is_broken:
            fellows.is_broken = True
            for each in fellows.members:
                self._make_due(each)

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
        deadlines, fellows = [], self._fellows.get(pending)
        if fellows is not None and fellows.is_broken:
            self._give_up(pending, "")
            self.release(pending)
            return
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
        if not self._cluster.nodes.present[self._cluster.pods.row_of[pending.pod.key]]:
            self._give_up(pending, "")
        elif deadlines:
            self._timers.set(min(deadlines), self._make_due, pending)
            if fellows is not None:
                fellows.ready.discard(pending)
        elif fellows is None:
            self._proceed([pending])
        else:
            fellows.ready.add(pending)
            if len(fellows.ready) == len(fellows.members):
                self._proceed(fellows.members)

    def _proceed(self, members: list[Pending]) -> None:
        if misfit := self._misfit(members):
            self._give_up(misfit, "")
            return
        for each in members:
            if fellows := self._fellows.pop(each, None):
                fellows.have_gone_on = True
            self.forget(each)
            self._binding.proceed(each)

    def _misfit(self, members: list[Pending]) -> Pending | None:
        """Each is judged without those that were placed after it, as it was at first."""
        with Trial(self._cluster) as trial:
            for each in reversed(members):
                if not self._still_fits(each):
                    return each
                if each is not members[0]:
                    trial.remove(each.pod.key)
        return None

    def _still_fits(self, pending: Pending) -> bool:
        pod, row = pending.pod, self._cluster.pods.row_of[pending.pod.key]
        is_victim = pod.key in self._cluster.evicting
        return not is_victim and pending.decider.still_fits(pod, row, self._timers.now)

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
