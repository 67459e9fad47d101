"""Carrying out a preemption plan.

No victim is touched until the preemptor's nomination is stored. That write proves that the
preemptor still waits, and lets a restarted Berth find the room that was made for it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus

from scheduler.engine.actions import Announce, Evict
from scheduler.engine.events import Answer, Done, Refused
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.framework.post_filter import Plan
from scheduler.state.cluster import Cluster


@dataclass(slots=True)
class _Victim:
    node: str
    preemptors: dict[Pending, None] = field(default_factory=dict)
    sent: Evict | None = None


class Evictions:
    def __init__(
        self,
        cluster: Cluster,
        outbox: Outbox,
        fail: Callable[[Pending, str], None],
        displace: Callable[[str], None],
    ) -> None:
        """`displace` takes the room from a pod whose bind is not yet sent, if this is one."""
        self._displace = displace
        self._cluster, self._outbox, self._fail = cluster, outbox, fail
        self._victims: dict[str, _Victim] = {}
        self._plans: dict[Pending, Plan] = {}
        self._unstored: set[Pending] = set()

    def plan(self, preemptor: Pending, plan: Plan) -> None:
        self.abandon(preemptor)
        self._plans[preemptor] = plan
        self._unstored.add(preemptor)
        for pod in plan.victims:
            node = self._cluster.nodes.names[self._cluster.pods.row_of[pod.key]]
            self._victims.setdefault(pod.key, _Victim(node)).preemptors[preemptor] = None
            self._cluster.evicting.add(pod.key)

    def resume(self, preemptor: Pending, plan: Plan) -> None:
        """Takes an abandoned plan up again, for those of its victims that are still there."""
        pods, row_of = self._cluster.pods, self._cluster.nodes.row_of
        rows = {row_of.get(pod.node_name or plan.node, -1) for pod in plan.victims}
        still_there = {(pod.uid, row) for row in rows for pod in pods.on(row)}
        victims = tuple(
            pod
            for pod in plan.victims
            if (pod.uid, row_of.get(pod.node_name or plan.node)) in still_there
        )
        self.plan(preemptor, Plan(plan.node, victims))

    def awaits_nomination(self, preemptor: Pending) -> bool:
        return preemptor in self._unstored

    def nomination_stored(self, preemptor: Pending) -> None:
        self._unstored.discard(preemptor)
        for pod in self._plans[preemptor].victims:
            self.proceed(pod.key)

    def proceed(self, key: str) -> None:
        """Evicts this pod if it is a victim and nothing is left to wait for."""
        victim = self._victims.get(key)
        if victim is None or victim.sent is not None:
            return
        pod = self._cluster.pods.by_key[key]
        if pod.node_name not in ("", victim.node):  # someone else's bind was quicker
            self.forget(key)
            return
        preemptor = next((each for each in victim.preemptors if each not in self._unstored), None)
        if preemptor is None or (pod.terminating and pod.preempted):
            return
        if not pod.node_name:  # one whose own bind is under way may never take the room
            self._displace(key)
        else:
            victim.sent = Evict(pod, preemptor.pod, victim.node)
            self._outbox.send(victim.sent)

    def abandon(self, preemptor: Pending) -> Plan | None:
        """Spares whichever of its victims have not been touched, unless another pod needs them."""
        plan = self._plans.pop(preemptor, None)
        self._unstored.discard(preemptor)
        for pod in plan.victims if plan else ():
            if victim := self._victims.get(pod.key):
                victim.preemptors.pop(preemptor, None)
                if not victim.preemptors and victim.sent is None:
                    self.forget(pod.key)
        return plan

    def forget(self, key: str) -> None:
        """The pod has left its node, or is to stay."""
        if self._victims.pop(key, None):
            self._cluster.evicting.discard(key)

    def answered(self, evict: Evict, answer: Answer) -> None:
        if evict.why:
            if isinstance(answer, Done):
                self._outbox.announce(Announce(evict.pod, "Released", f"Deleted: {evict.why}"))
            return
        if isinstance(answer, Done):
            note = f"Preempted by pod {evict.preemptor.uid} on node {evict.node}"
            self._outbox.announce(Announce(evict.pod, "Preempted", note, evict.preemptor))
            return
        victim = self._victims.get(evict.pod.key)
        already_gone = isinstance(answer, Refused) and answer.code == HTTPStatus.NOT_FOUND
        if victim is None or victim.sent is not evict or already_gone:
            return
        self.forget(evict.pod.key)
        for preemptor in victim.preemptors:
            self.abandon(preemptor)
            self._fail(preemptor, f"preempting pod {evict.pod.key}: {answer.message}")
