"""From a decision to a bound pod, without ever giving away room that a bind might still take.

A bind names the pod's version, so it can land only while the pod has that version. Its room is
given back on a refusal, or once the pod is known to be unbound at a later version.

An extender's bind names no version. Its room is kept for a while longer, and then fenced all the
same, which shows that the pod is unbound but cannot stop a later bind.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scheduler.engine.actions import Announce, Bind, Fence
from scheduler.engine.events import Answer, Done, Refused, is_conflict
from scheduler.engine.fencing import fence_later
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.extenders import Endpoint
from scheduler.model.pod import Pod


@dataclass(slots=True)
class _Assumption:
    node: str
    is_prepared: bool
    was_consulted: bool  # extenders write to the pods that they are asked about
    binder: Endpoint | None
    sent: Bind | None = None
    confirmed: bool = False
    doubt: str | None = None  # why the bind's outcome is unknown
    fenced: bool = False
    fence_wait: float = 0.0


class Binding:
    def __init__(
        self,
        view: View,
        outbox: Outbox,
        timers: Timers,
        fail: Callable[[Pending, str, Endpoint | None], None],
        succeed: Callable[[Pending], None] = lambda _: None,
    ) -> None:
        self._view, self._outbox, self._timers, self._fail = view, outbox, timers, fail
        self._succeed = succeed
        self._assumed: dict[Pending, _Assumption] = {}

    def __contains__(self, pending: Pending) -> bool:
        return pending in self._assumed

    def __len__(self) -> int:
        return len(self._assumed)

    def count_in_doubt(self) -> int:
        return sum(each.doubt is not None for each in self._assumed.values())

    def unconfirmed(self) -> list[Pending]:
        return [
            pending
            for pending, each in self._assumed.items()
            if each.is_prepared and not each.confirmed
        ]

    def is_unconfirmed(self, pending: Pending) -> bool:
        return pending in self._assumed and not self._assumed[pending].confirmed

    def any_unsettled(self) -> bool:
        return any(each.sent and not each.confirmed for each in self._assumed.values())

    def assume(
        self,
        pending: Pending,
        row: int,
        extenders: Sequence[Endpoint] = (),
        *,
        is_prepared: bool = True,
    ) -> None:
        """If it is not prepared, the bind waits for `proceed`."""
        node = self._view.cluster.nodes.names[row]
        binder = next((each for each in extenders if each.bind_verb), None)
        self._assumed[pending] = _Assumption(node, is_prepared, bool(extenders), binder)
        nearing = pending.decider.nearing
        pending.reached = nearing.reached(pending.pod, row, self._view.cluster) if nearing else None
        self._view.place(pending.pod, row)
        self.resume(pending)

    def proceed(self, pending: Pending) -> None:
        self._assumed[pending].is_prepared = True
        self.resume(pending)

    def resume(self, pending: Pending) -> None:
        """Sends the bind, once any earlier write to the pod has been answered."""
        assumption = self._assumed.get(pending)
        if assumption is None or assumption.sent or pending.writing or not assumption.is_prepared:
            return
        annotations = pending.reached.annotations if pending.reached else None
        assumption.sent = Bind(pending.pod, assumption.node, assumption.binder, annotations)
        send = self._outbox.send_outside if assumption.binder else self._outbox.send
        send(assumption.sent, pending)

    def answered(self, pending: Pending, bind: Bind, answer: Answer) -> None:
        is_proof = isinstance(answer, Done) and bind.by is None
        if is_proof or (not isinstance(answer, Refused) and self._landed(bind)):
            self._announce(pending, bind)
        assumption = self._assumed.get(pending)
        if assumption is None or assumption.sent is not bind:
            return  # the watch was quicker
        if bind.by is not None:
            self._extender_answered(pending, bind.by, answer)
        elif isinstance(answer, Done):
            assumption.confirmed = True
        elif is_conflict(answer):
            # The pod may be on that very node already. The watch is about to say; if it does
            # not, the refusal was a webhook's.
            assumption.doubt = answer.message
            self._fence_later(pending, assumption)
        elif isinstance(answer, Refused):
            self.give_back(pending)
            self._fail(pending, answer.message, assumption.binder)
        else:
            assumption.doubt = answer.message
            self._fence(pending)

    def _extender_answered(self, pending: Pending, extender: Endpoint, answer: Answer) -> None:
        assumption = self._assumed[pending]
        if extender.ignorable and not isinstance(answer, Done):
            assumption.sent = assumption.binder = None  # `resume` sends Berth's own
        elif isinstance(answer, Refused):  # its own request may have timed out, and landed
            assumption.doubt = answer.message
            self._fence(pending)
        else:
            unfounded = f"the extender {extender.name} reported a bind that it did not make"
            assumption.doubt = unfounded if isinstance(answer, Done) else answer.message
            self._timers.set(self._timers.now + extender.timeout, self._fence, pending)

    def fenced(self, pending: Pending, fence: Fence, answer: Answer) -> None:
        pod = fence.pod
        if isinstance(answer, Done):
            pending.wrote(pod, answer.version, pod.unscheduled, pod.nominated_node)
        assumption = self._assumed.get(pending)
        if assumption is None or assumption.doubt is None:
            return
        if isinstance(answer, Done) if assumption.binder else pending.pod.version != pod.version:
            self.outdate(pending)
        else:
            self._fence_later(pending, assumption)

    def survives_update(self, pending: Pending, old: Pod) -> bool:
        """A bind that is not yet sent can carry the new version, if nothing else changed."""
        assumption = self._assumed[pending]
        if assumption.binder and assumption.sent:
            return True
        if not old.same_inputs(pending.pod):
            return False
        if assumption.was_consulted and not (assumption.fenced or assumption.confirmed):
            # The bind that was sent can no longer land, and to ask again could repeat the change.
            self._timers.cancel(self._fence, pending)
            assumption.sent = assumption.doubt = None
            self.resume(pending)
            return True
        return assumption.sent is None

    def outdate(self, pending: Pending) -> bool:
        """The pod is unbound at a later version. Says whether that counted as a failure."""
        assumption = self.give_back(pending)
        if assumption.fenced:
            self._fail(pending, assumption.doubt or "", assumption.binder)
        return assumption.fenced

    def settle(self, pending: Pending, node: str) -> None:
        """The watch shows the pod on this node, or gone. Its room is the watch's from here."""
        assumption = self._assumed.pop(pending, None)
        if assumption is not None and assumption.doubt is not None:
            self._timers.cancel(self._fence, pending)
            if assumption.sent is not None and node == assumption.node:
                self._announce(pending, assumption.sent)

    def give_back(self, pending: Pending) -> _Assumption:
        """Only if no bind can land."""
        self._timers.cancel(self._fence, pending)
        assumption = self._assumed.pop(pending)
        self._view.unplace(pending.pod.key)
        return assumption

    def _fence_later(self, pending: Pending, assumption: _Assumption) -> None:
        last_wait = assumption.fence_wait
        assumption.fence_wait = fence_later(self._timers, last_wait, self._fence, pending)

    def _fence(self, pending: Pending) -> None:
        self._assumed[pending].fenced = True
        self._outbox.send(Fence(pending.pod), pending)

    def _landed(self, bind: Bind) -> bool:
        placed = self._view.cluster.pods.by_key.get(bind.pod.key)
        return placed is not None and (placed.uid, placed.node_name) == (bind.pod.uid, bind.node)

    def _announce(self, pending: Pending, bind: Bind) -> None:
        self._succeed(pending)
        note = f"Successfully assigned {bind.pod.key} to {bind.node}"
        self._outbox.announce(Announce(bind.pod, "Scheduled", note))
