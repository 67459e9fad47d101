"""kube-scheduler's requests to bind: each is checked again and reserved, one after the other."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from scheduler.engine.actions import Bind, Fence
from scheduler.engine.binding import Binding
from scheduler.engine.events import Answer, Done
from scheduler.engine.extender.gangs import gang_objection
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.decider import Held, describe_failure
from scheduler.model.pod import Pod

WATCH_PATIENCE_SECONDS = 2.0
BIND_PATIENCE_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class BindRequest:
    key: str
    uid: str
    node: str
    answer: Callable[[str], None]  # called once, with the error or with nothing


class Binds:
    """The pod comes from the watch, so every change to pods before it has been seen too."""

    def __init__(self, view: View, outbox: Outbox, timers: Timers) -> None:
        self._view, self._outbox, self._timers = view, outbox, timers
        self.pending: dict[str, Pending] = {}
        self.binding = Binding(view, outbox, timers, self._bind_failed)
        self._open: dict[str, BindRequest] = {}
        self._due: OrderedDict[str, None] = OrderedDict()
        self._awaiting_node: set[str] = set()

    def ask(self, request: BindRequest) -> None:
        self._close(request.key, "a later request for this pod took this one's place")
        self._open[request.key] = request
        self._due[request.key] = None
        self._timers.set(self._timers.now + WATCH_PATIENCE_SECONDS, self._give_up, request.key)

    def serve_one(self) -> bool:
        if not self._due:
            return False
        key, _ = self._due.popitem(last=False)
        if request := self._open.get(key):
            self._serve(request)
        return True

    def node_appeared(self) -> None:
        self._due.update(dict.fromkeys(sorted(self._awaiting_node)))
        self._awaiting_node.clear()

    def look_again(self, key: str) -> None:
        if key in self._open:
            self._due[key] = None

    def admit(self, pending: Pending) -> None:
        self.pending[pending.pod.key] = pending
        self._view.hold(pending.pod, pending.pod.nominated_node)
        self.look_again(pending.pod.key)

    def update(self, pending: Pending, pod: Pod) -> None:
        if not pending.is_news(pod):
            return
        old, pending.pod = pending.pod, pod
        if pending in self.binding:
            if self.binding.survives_update(pending, old):
                return
            self.binding.outdate(pending)
        self._view.hold(pod, pod.nominated_node)
        self.look_again(pod.key)

    def dismiss(self, pending: Pending, bound_to: str = "") -> None:
        pod = pending.pod
        pending.gone = True
        del self.pending[pod.key]
        self.binding.settle(pending, bound_to)
        self._view.hold(pod, "")
        self._settled(pod, bound_to)

    def answered(self, answer: Answer) -> None:
        write = answer.write
        pending = self._outbox.answered(write)
        if pending is None or pending.gone:
            return
        if isinstance(write, Bind):
            self.binding.answered(pending, write, answer)
            if isinstance(answer, Done):
                self._settled(write.pod, write.node)
        elif isinstance(write, Fence):
            self.binding.fenced(pending, write, answer)
        self.binding.resume(pending)
        self.look_again(pending.pod.key)

    def _serve(self, request: BindRequest) -> None:
        cluster, pending = self._view.cluster, self.pending.get(request.key)
        if pending is None or pending.pod.uid != request.uid:
            if placed := cluster.pods.by_key.get(request.key):
                self._settled(placed, placed.node_name)
        elif pending in self.binding:
            pass  # an earlier bind is under way, and its outcome comes first
        elif cluster.node(request.node) is None:
            self._awaiting_node.add(request.key)
        elif objection := self._object(pending, cluster.nodes.row_of[request.node]):
            self._close(request.key, objection)
        else:
            self.binding.assume(pending, cluster.nodes.row_of[request.node])
            self._view.hold(pending.pod, "")
            self._timers.set(self._timers.now + BIND_PATIENCE_SECONDS, self._give_up, request.key)

    def _object(self, pending: Pending, row: int) -> str:
        if objection := gang_objection(pending.pod):
            return objection
        try:
            with pending.decider.attempting(pending.pod, self._timers.now) as attempt:
                if isinstance(attempt, Held):
                    return attempt.hold.text
                if attempt.filtering.fits(row):
                    return ""
                reasons = (each.reason.text for each in attempt.diagnosis.first if each.rows[row])
                node = attempt.cluster.nodes.names[row]
                return f"the pod no longer fits on {node}: {', '.join(reasons)}"
        except Exception as error:  # whatever a plugin makes of one pod, the others go on
            return describe_failure(error)

    def _give_up(self, key: str) -> None:
        request, pending = self._open[key], self.pending.get(key)
        if pending is None or pending.pod.uid != request.uid:
            why = f"Berth has not seen a pod {key} with the UID {request.uid} waiting for a node"
        elif pending in self.binding:
            why = "the bind's outcome is not known yet; Berth keeps the room until it is"
        elif self._view.cluster.node(request.node) is None:
            why = f"Berth has not seen the node {request.node}"
        else:
            why = "Berth's view of the cluster is not current"
        self._close(key, why)

    def _settled(self, pod: Pod, bound_to: str) -> None:
        if (request := self._open.get(pod.key)) and request.uid == pod.uid:
            self._close(pod.key, _outcome(request, bound_to))

    def _bind_failed(self, pending: Pending, message: str, _: object) -> None:
        self._close(pending.pod.key, message)

    def _close(self, key: str, error: str) -> None:
        if request := self._open.pop(key, None):
            self._timers.cancel(self._give_up, key)
            self._due.pop(key, None)
            self._awaiting_node.discard(key)
            request.answer(error)


def _outcome(request: BindRequest, bound_to: str) -> str:
    if not bound_to:
        return f"the pod {request.key} is gone, or is being deleted"
    return "" if bound_to == request.node else f"the pod is already bound to {bound_to}"
