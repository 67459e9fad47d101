"""The members that manifests would make. They all wait at once, since gangs span workloads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.gangs.seats import gone_for, seats_of
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.pods import explain
from scheduler.analysis.gangs.muster import Muster, goes_with_its_gang, muster
from scheduler.analysis.placing import await_consumers, place
from scheduler.analysis.workloads import Quotas, Rollout
from scheduler.analysis.world import World
from scheduler.framework.gangs.deciding import Preempts, Seated
from scheduler.framework.plugin import PodError
from scheduler.model.amounts import counted
from scheduler.model.gangs.membership import GangKey
from scheduler.model.pod import Pod
from scheduler.model.snapshot import key_of


@dataclass
class _Batch:
    """One workload's."""

    gang: GangKey
    total: int
    pods: list[Pod] = field(default_factory=list)
    refusal: str = ""  # of the rest, by a quota
    notes: list[str] = field(default_factory=list)
    answer: Explanation | None = None


class Arrivals:
    def __init__(
        self, world: World, quotas: Quotas, rollouts: Iterable[Rollout], node: str | None
    ) -> None:
        self._world, self._node = world, node
        self._batches: dict[int, _Batch] = {}
        for rollout in rollouts:
            if batch := self._enrol(rollout, quotas):
                self._batches[id(rollout)] = batch

    def answer(self, rollout: Rollout) -> Explanation | None:
        """None if its pods go singly. The members that fit then have their nodes."""
        if (batch := self._batches.get(id(rollout))) is None:
            return None
        if batch.answer is None:
            self._settle([each for each in self._batches.values() if each.gang == batch.gang])
        assert batch.answer is not None
        if batch.refusal:
            share = f"{batch.total - len(batch.pods):,} of its {counted(batch.total, 'pod')}"
            refused = f"The API server would refuse {share}: {batch.refusal}."
            batch.answer = replace(
                batch.answer, state="blocked", verdict=[refused, *batch.answer.verdict]
            )
        return replace(batch.answer, caveats=batch.answer.caveats + batch.notes)

    def _enrol(self, rollout: Rollout, quotas: Quotas) -> _Batch | None:
        world = self._world
        coming = rollout.coming(filter(None, world.cluster.nodes.at))
        if (replica := next(coming, None)) is None:
            return None
        first: Pod = world.parse("Pod", msgspec.json.encode(replica.pod))
        if first.gang is None or first.node_name or not goes_with_its_gang(world, first):
            return None
        for document in rollout.workload.owners:
            world.add(document)
        replicas = [replica, *coming]
        batch = _Batch(first.gang.gang, len(replicas))
        for document, claims in replicas:
            if why := quotas.charge(document):
                batch.refusal = why
                break
            for claim in claims:
                if key_of(claim) not in world.snapshot.of(claim["kind"]):
                    world.add(claim)
            world.remove("Pod", key_of(document))
            world.add(document)
            batch.pods.append(world.pending[key_of(document)])
            batch.notes += await_consumers(batch.pods[-1], world.cluster)
        return batch

    def _settle(self, batches: list[_Batch]) -> None:
        world, inquiry = self._world, Inquiry(self._world)

        def answer_for(pod: Pod) -> Explanation:
            document = world.snapshot.get("Pod", pod.key) or {}
            return explain(world, pod, document, self._node, inquiry, is_new=True)

        for batch in batches:
            batch.answer = Explanation("", "blocked", [])
        if not (batches := [each for each in batches if each.pods]):
            return
        first = batches[0].pods[0]
        with inquiry.kept.in_force(first):
            gang = muster(world, first)
            decision = self._decide(gang, first) if isinstance(gang, Muster) else None
        if gang is not None and decision is None:  # the members' answers are alike
            shared = answer_for(first)
            for batch in batches:
                batch.answer = shared
            return
        seats = seats_of(decision) if decision else []
        going = {seat.pod.key for seat in seats}
        for batch in batches:
            batch.answer = answer_for(
                next((p for p in batch.pods if p.key in going), batch.pods[0])
            )
        nodes = [world.cluster.nodes.names[seat.row] for seat in seats]
        for key in gone_for(decision) if decision else ():
            world.remove("Pod", key)
        for seat, node in zip(seats, nodes, strict=True):
            self._place(seat.pod, inquiry, node)
        for batch in batches:
            self._add_spares(batch, going, inquiry, answer_for)

    def _decide(self, gang: Muster, member: Pod) -> Seated | Preempts | None:
        try:
            decision = gang.decide(self._world.decider_for(member), self._world.now)
        except PodError:
            return None
        return decision if isinstance(decision, Seated | Preempts) else None

    def _add_spares(
        self,
        batch: _Batch,
        going: set[str],
        inquiry: Inquiry,
        answer_for: Callable[[Pod], Explanation],
    ) -> None:
        spares = [pod for pod in batch.pods if pod.key not in going]
        for at, pod in enumerate(spares):
            if not self._place(pod, inquiry, self._node):
                found, fitting = answer_for(pod), len(batch.pods) - len(spares) + at
                share = f"Of its {counted(len(batch.pods), 'pod')}, {fitting:,} fit together."
                lead = f"{share} This is the answer for the first that does not."
                batch.answer = replace(found, verdict=[lead, *found.verdict])
                return

    def _place(self, pod: Pod, inquiry: Inquiry, node: str | None) -> bool:
        world = self._world
        with inquiry.kept.in_force(pod):
            row = place(pod, world.decider_for(pod), world.now, node)
        if row is not None:
            bound = replace(pod, node_name=world.cluster.nodes.names[row])
            world.put("Pod", bound, world.snapshot.of("Pod")[pod.key])
        return row is not None
