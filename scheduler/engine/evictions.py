"""Carrying out a preemption plan.

No victim is touched until the preemptor's nomination is stored. That write proves that the
preemptor still waits, and lets a restarted Berth find the room that was made for it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus

from scheduler.engine.actions import Announce, Evict
from scheduler.engine.breakups import Breakup
from scheduler.engine.events import Answer, Done, Refused
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.queues.debits import Debits
from scheduler.framework.gangs.breaking import gang_of, is_leader
from scheduler.framework.post_filter import Plan
from scheduler.model.gangs.membership import GangKey
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import PlacedMembers


@dataclass(slots=True)
class _Victim:
    node: str
    preemptors: dict[Pending, None] = field(default_factory=dict)
    sent: Evict | None = None
    breakup: Breakup | None = None  # until its eviction is answered


class Evictions:
    def __init__(
        self,
        cluster: Cluster,
        outbox: Outbox,
        debits: Debits,
        fail: Callable[[Pending, str], None],
        displace: Callable[[str], None],
    ) -> None:
        """`displace` takes the room from a pod whose bind is not yet sent, if this is one."""
        self._displace, self.debits = displace, debits
        self._cluster, self._outbox, self._fail = cluster, outbox, fail
        self._victims: dict[str, _Victim] = {}
        self._plans: dict[Pending, Plan] = {}
        self._unstored: set[Pending] = set()
        self._breakups: dict[GangKey, Breakup] = {}

    def plan(self, preemptor: Pending, plan: Plan) -> None:
        self.abandon(preemptor)
        self._plans[preemptor] = plan = self._with_others_spares(plan)
        self._unstored.add(preemptor)
        for pod in plan.victims:
            node = self._cluster.nodes.names[self._cluster.pods.row_of[pod.key]]
            victim = self._victims.setdefault(pod.key, _Victim(node))
            victim.preemptors[preemptor] = None
            self._cluster.evicting.add(pod.key)
            self.debits.chosen(pod)
            if pod.gang and pod.gang.gang in plan.broken and victim.sent is None:
                gang = pod.gang.gang
                victim.breakup = breakup = self._breakups.setdefault(gang, Breakup(gang))
                (breakup.leaders if is_leader(pod) else breakup.followers)[pod.key] = None
                breakup.owners[preemptor] = None
            elif victim.breakup:
                victim.breakup.riders[preemptor] = None

    def _with_others_spares(self, plan: Plan) -> Plan:
        """Another preemptor may yet let its victim stay, which would then outlive its gang."""
        if not plan.broken:
            return plan
        pods = self._cluster.pods
        members = (k for g in sorted(plan.broken) for k in pods.tally(PlacedMembers).of(g).by_key)
        own = {pod.key for pod in plan.victims}
        others = [pods.by_key[key] for key in members if key in self._victims and key not in own]
        return replace(plan, victims=(*plan.victims, *others))

    def resume(self, preemptor: Pending, plan: Plan) -> None:
        """Takes an abandoned plan up again, for those of its victims that are still there."""
        pods, row_of = self._cluster.pods, self._cluster.nodes.row_of

        def is_still_there(pod: Pod) -> bool:
            if (now := pods.by_key.get(pod.key)) is None or now.uid != pod.uid:
                return False
            row = row_of.get(pod.node_name or plan.node)
            return pods.row_of[pod.key] == row or gang_of(pod) in plan.broken

        victims = tuple(filter(is_still_there, plan.victims))
        self.plan(preemptor, Plan(plan.node, victims, broken=plan.broken))

    def awaits_nomination(self, preemptor: Pending) -> bool:
        return preemptor in self._unstored

    def nomination_stored(self, preemptor: Pending) -> None:
        self._unstored.discard(preemptor)
        for pod in sorted(self._plans[preemptor].victims, key=is_leader):
            self.proceed(pod.key)

    def proceed(self, key: str) -> None:
        """Evicts this pod if it is a victim and nothing is left to wait for."""
        victim = self._victims.get(key)
        if victim is None or victim.sent is not None:
            return
        pod, breakup = self._cluster.pods.by_key[key], victim.breakup
        if pod.node_name not in ("", victim.node):  # someone else's bind was quicker
            if breakup is None:
                self.forget(key)
                return
            victim.node = pod.node_name
        if (preemptor := self._ready_preemptor(victim)) is None:
            return
        if pod.terminating and pod.preempted:
            self._settle(key, victim)
        elif breakup and key in breakup.leaders and breakup.followers:
            return
        elif not pod.node_name:  # one whose own bind is under way may never take the room
            self._displace(key)
        else:
            victim.sent = Evict(pod, preemptor, victim.node)
            self.debits.sent(pod)
            self._outbox.send(victim.sent)
            if breakup:
                breakup.begun_for = preemptor

    def _ready_preemptor(self, victim: _Victim) -> Pod | None:
        breakup = victim.breakup
        preemptors = breakup.owners if breakup else victim.preemptors
        stored = (each.pod for each in preemptors if each not in self._unstored)
        return next(stored, breakup.begun_for if breakup else None)

    def abandon(self, preemptor: Pending) -> Plan | None:
        """Spares whichever of its victims have not been touched, unless another pod needs them."""
        plan = self._plans.pop(preemptor, None)
        self._unstored.discard(preemptor)
        if plan is None:
            return None
        for pod in plan.victims:
            if victim := self._victims.get(pod.key):
                victim.preemptors.pop(preemptor, None)
                if not (victim.preemptors or victim.sent or victim.breakup):
                    self.forget(pod.key)
        for breakup in list(self._breakups.values()):
            breakup.owners.pop(preemptor, None)
            breakup.riders.pop(preemptor, None)
            if not breakup.owners and breakup.begun_for is None:
                self._call_off(breakup)
        return plan

    def _call_off(self, breakup: Breakup) -> None:
        if self._breakups.get(breakup.gang) is not breakup:
            return
        del self._breakups[breakup.gang]
        members = breakup.members()
        for key in members:
            self._victims[key].breakup = None
        for preemptor in [*breakup.owners, *breakup.riders]:
            if self.abandon(preemptor):
                self._fail(preemptor, f"preemption: gang {breakup.gang} is not evicted after all")
        for key in members:
            if (victim := self._victims.get(key)) and not (victim.preemptors or victim.sent):
                self.forget(key)
            else:
                self.proceed(key)  # as another's spare

    def forget(self, key: str) -> None:
        """The pod has left its node, or is to stay."""
        if victim := self._victims.pop(key, None):
            self._release(key)
            self._settle(key, victim)

    def _release(self, key: str) -> None:
        self._cluster.evicting.discard(key)
        self.debits.released(key)

    def _settle(self, key: str, victim: _Victim, *, is_refused: bool = False) -> None:
        """Its gang's leaders need not wait for it any longer."""
        if (breakup := victim.breakup) is None:
            return
        victim.breakup, was_follower = None, key in breakup.followers
        (breakup.followers if was_follower else breakup.leaders).pop(key)
        breakup.has_refusal |= is_refused
        breakup.has_loss |= not is_refused
        if not (breakup.followers or breakup.leaders):
            del self._breakups[breakup.gang]
        elif breakup.is_thwarted:
            self._call_off(breakup)
        elif was_follower and not breakup.followers:
            for leader in list(breakup.leaders):
                self.proceed(leader)

    def answered(self, evict: Evict, answer: Answer) -> None:
        if evict.why:
            if isinstance(answer, Done):
                self._outbox.announce(Announce(evict.pod, "Released", f"Deleted: {evict.why}"))
            return
        if isinstance(answer, Done):
            note = f"Preempted by pod {evict.preemptor.uid} on node {evict.node}"
            self._outbox.announce(Announce(evict.pod, "Preempted", note, evict.preemptor))
        key = evict.pod.key
        if (victim := self._victims.get(key)) is None or victim.sent is not evict:
            return
        already_gone = isinstance(answer, Refused) and answer.code == HTTPStatus.NOT_FOUND
        if isinstance(answer, Done) or already_gone:
            self._settle(key, victim)
            return
        del self._victims[key]
        self._release(key)
        for preemptor in victim.preemptors:
            self.abandon(preemptor)
            self._fail(preemptor, f"preempting pod {key}: {answer.message}")
        self._settle(key, victim, is_refused=True)
