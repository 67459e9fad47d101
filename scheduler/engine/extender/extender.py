"""The extender's face: the four verbs, beside `handle`, `step` and `take_actions`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from scheduler.engine.actions import Action, Announce, Fence
from scheduler.engine.core import WINDOW, Core
from scheduler.engine.events import Done, Event
from scheduler.engine.extender import verdicts
from scheduler.engine.extender.binds import BindRequest, Binds
from scheduler.engine.extender.gangs import gang_objection
from scheduler.engine.extender.offer import Offer, located
from scheduler.engine.extender.reminders import Reminders
from scheduler.engine.extender.verdicts import NoVerdictError, Screening
from scheduler.engine.pending import Pending
from scheduler.framework.attempt import Attempt
from scheduler.framework.change import Change
from scheduler.framework.decider import Decider, Held, describe_failure
from scheduler.framework.extenders import Victims
from scheduler.framework.plugin import Hold
from scheduler.framework.profile import Settings
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints


class Extender(Core):
    """The first three verbs answer at once, or raise NoVerdictError."""

    def __init__(self, settings: Settings, *, window: int = WINDOW) -> None:
        super().__init__(settings, window, None)
        self._desk = self._binds = Binds(self._view, self._outbox, self._timers)
        self._reminders = Reminders(self._binds.pending, self._outbox, self._timers)

    def handle(self, event: Event, now: float) -> None:
        super().handle(event, now)
        if isinstance(event, Done) and isinstance(event.write, Fence):
            self._reminders.touched(event.write)

    def filter(self, pod: Pod, offer: Offer, now: float) -> Screening:
        with located(self.cluster, offer) as rows, self._attempting(pod, now) as attempt:
            if isinstance(attempt, Attempt):
                screening = verdicts.screen(attempt, offer.names, rows)
            elif attempt.hold.unschedulable:
                refused = dict.fromkeys(offer.names, attempt.hold.text)
                screening = Screening(np.zeros(len(rows), np.bool_), refused)
            else:
                raise NoVerdictError(attempt.hold.text)
        if screening.passing.any():
            self._reminders.forget(pod.key)
        else:
            self._reminders.refused(pod.key, rows)
        return screening

    def prioritize(self, pod: Pod, offer: Offer, now: float) -> Ints:
        with located(self.cluster, offer) as rows, self._attempting(pod, now) as attempt:
            return (
                np.zeros_like(rows) if isinstance(attempt, Held) else verdicts.grade(attempt, rows)
            )

    def would_evict(self, pod: Pod, proposed: Mapping[str, Victims], now: float) -> bool:
        """Whether `preempt` would accept a node. Such an answer must come from a current view."""
        with self._attempting(pod, now) as attempt:
            return isinstance(attempt, Attempt) and any(self._accepted(attempt, proposed))

    def preempt(self, pod: Pod, proposed: Mapping[str, Victims], now: float) -> dict[str, Victims]:
        """The nodes on which evicting would let the pod in, with their victims."""
        with self._attempting(pod, now) as attempt:
            rows = Offer(list(proposed)).rows(self.cluster.nodes)
            if isinstance(attempt, Held):
                self._reminders.dropped(pod.key, rows, np.zeros(0, np.bool_))
                return {}
            if self._reminders.is_outdated(attempt):
                raise NoVerdictError(f"the pod {pod.key} now fits without evictions")
            if accepted := dict(self._accepted(attempt, proposed)):
                return accepted
            self._reminders.dropped(pod.key, rows, attempt.diagnosis.resolvable)
        return {}

    def put_off(self, pod: Pod, now: float) -> None:
        """The pod's preemption got no answer, so it is to be woken shortly."""
        self._timers.now = now
        self._reminders.put_off(pod.key)

    def bind(self, request: BindRequest, now: float) -> None:
        """`step` takes it from here."""
        self._timers.now = now
        self._reminders.forget(request.key)
        self._binds.ask(request)

    def has_seen(self, pod: Pod) -> bool:
        """If so, the view has every change to pods from before this one was created."""
        pending = self._binds.pending.get(pod.key)
        known = pending.pod if pending else self.cluster.pods.by_key.get(pod.key)
        return known is not None and known.uid == pod.uid

    def step(self, now: float, *, decide: bool = True) -> bool:
        self._timers.now = now
        self._timers.run_due()
        if not decide or self._unlisted:
            return False
        return self._binds.serve_one() or self._reminders.look_at_one()

    def take_actions(self) -> list[Action]:
        """kube-scheduler writes the events."""
        return [action for action in super().take_actions() if not isinstance(action, Announce)]

    def _accepted(
        self, attempt: Attempt, proposed: Mapping[str, Victims]
    ) -> Iterator[tuple[str, Victims]]:
        profile = self._profile_of(attempt.pod).profile
        for name, victims in proposed.items():
            if self.cluster.node(name) is not None:
                row = self.cluster.nodes.row_of[name]
                if found := verdicts.complete_victims(attempt, profile, row, victims):
                    yield name, found

    @contextmanager
    def _attempting(self, pod: Pod, now: float) -> Iterator[Attempt | Held]:
        self._timers.now = now
        decider = self._profile_of(pod)
        if objection := gang_objection(pod):
            yield Held(Hold(objection), objection)
            return
        try:
            with decider.attempting(pod, now) as attempt:
                yield attempt
        except NoVerdictError:
            raise
        except Exception as error:  # whatever a plugin makes of one pod, the others go on
            raise NoVerdictError(describe_failure(error)) from error

    def _profile_of(self, pod: Pod) -> Decider:
        if decider := self._decider_for(pod):
            return decider
        raise NoVerdictError(
            f"Berth has no profile for the schedulerName {pod.scheduler_name!r}, "
            f"only for {', '.join(self.deciders)}"
        )

    def _decider_for(self, pod: Pod) -> Decider | None:
        """An extender is called for all of kube-scheduler's profiles, so a lone one serves all."""
        if len(self.deciders) == 1:
            return next(iter(self.deciders.values()))
        return super()._decider_for(pod)

    def _place_pod(self, pod: Pod, pending: Pending | None) -> None:
        super()._place_pod(pod, pending)
        self._binds.look_again(pod.key)
        self._reminders.forget(pod.key)

    def _remove_pod(self, key: str) -> None:
        if key in self._binds.pending:
            self._reminders.forget(key)
        super()._remove_pod(key)

    def _notice(self, change: Change) -> None:
        if change.new_node:
            self._binds.node_appeared()
        if change.fed is not None:
            self._reminders.data_changed(change.fed)
