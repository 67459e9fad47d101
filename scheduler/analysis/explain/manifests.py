"""The answer for workloads that are not applied yet: that for the first pod which does not fit."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import chain

import msgspec
from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation, Preemption
from scheduler.analysis.explain.blind_spots import blind_spot
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.dull_causes import dull_causes
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.gangs.arrivals import Arrivals
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.pods import explain, require_node
from scheduler.analysis.explain.preemption import preemption
from scheduler.analysis.explain.workloads import explain_workload
from scheduler.analysis.gaps import gaps
from scheduler.analysis.kubelet import KUBELET, as_the_kubelet_sees
from scheduler.analysis.placing import await_consumers, place
from scheduler.analysis.workloads import Admitted, LivePods, Quotas, Replica, Rollout, why_not_on
from scheduler.analysis.world import World
from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import PodError
from scheduler.model.amounts import counted
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.snapshot import key_of


def explain_manifests(world: World, admitted: Admitted, node: str | None) -> list[Explanation]:
    """The world ends with the pods that fit in it, so each workload meets the earlier ones."""
    world.finish_starts()
    for document in admitted.objects:
        world.add(document)
    require_node(world, node)
    pods = chain(world.cluster.pods.by_key.values(), world.pending.values())
    rollouts = list(map(LivePods(world.snapshot, pods).rollout, admitted.workloads))
    for rollout in rollouts:
        _withdraw(world, admitted.quotas, rollout.going)
    can_judge = "Node" not in world.snapshot.missing
    answers, arrivals = [], Arrivals(world, admitted.quotas, rollouts if can_judge else (), node)
    for rollout in rollouts:
        workload = rollout.workload
        found = arrivals.answer(rollout) or _explain(world, admitted.quotas, rollout, node)
        notes = [rollout.note, *admitted.quotas.unevaluated(workload.key), *admitted.caveats]
        caveats = list(dict.fromkeys(filter(None, [*found.caveats, *notes])))
        subject = f"{workload.kind.lower()} {workload.key}"
        answers.append(replace(found, subject=subject, caveats=caveats))
    return answers


def _withdraw(world: World, quotas: Quotas, pods: Iterable[Pod]) -> None:
    for pod in pods:
        world.remove("Pod", pod.key)
        quotas.release(pod.key)


def _explain(world: World, quotas: Quotas, rollout: Rollout, node: str | None) -> Explanation:
    if "Node" in world.snapshot.missing:
        return Explanation("", "unknown", [blind_spot(world.snapshot)])
    nodes = [each for each in world.cluster.nodes.at if each and node in (None, each.name)]
    if not (replicas := list(rollout.coming(nodes))):
        return _without_new_pods(world, rollout, nodes, node)
    for document in rollout.workload.owners:
        world.add(document)
    trial = _Trial(world, quotas, node)
    for index, replica in enumerate(replicas):
        if trial.add(replica):
            _withdraw(world, quotas, rollout.outlasting if index == 0 else ())
        elif rollout.workload.kind != "DaemonSet":  # the rest are alike
            break
    found = trial.found
    assert found is not None
    if rollout.outlasting and not trial.fitting:
        lead = [rollout.why_stuck]
    elif len(replicas) > 1 or rollout.staying:
        lead = [trial.summary(len(replicas), "new pod" if rollout.staying else "pod")]
    else:
        lead = []
    first = world.parse("Pod", msgspec.json.encode(replicas[0].pod))
    dull = {each.sentence for each in dull_causes(world, first, Events(world.snapshot))}
    verdict = sorted(lead + found.verdict, key=lambda sentence: sentence not in dull)
    return replace(found, verdict=verdict, caveats=found.caveats + trial.notes)


def _without_new_pods(
    world: World, rollout: Rollout, nodes: list[Node], only: str | None
) -> Explanation:
    workload = rollout.workload
    reasons = Counter(why_not_on(workload, each) for each in nodes)
    if only is not None and not reasons[""]:
        verdict = [f"It would have no pod on {only}: {next(iter(reasons))}."]
    elif rollout.staying:
        found = explain_workload(world, workload.kind, workload.key, only)
        return replace(found, verdict=["Applying it makes no new pod.", *found.verdict])
    else:
        verdict = ["It would have no pods."]
        verdict += [f"On {counted(n, 'node')}, {why}." for why, n in reasons.most_common(5) if why]
    return Explanation("", "absent", verdict, caveats=gaps(world.snapshot))


class _Trial:
    """One workload's new pods in turn. `found` is for the first of those that fare worst."""

    def __init__(self, world: World, quotas: Quotas, node: str | None) -> None:
        self._world, self._quotas, self._node = world, quotas, node
        self._inquiry = Inquiry(world)
        self.found: Explanation | None = None
        self.notes: list[str] = []
        self.fitting = self._evicting = self._victims = self._refused = 0

    def add(self, replica: Replica) -> bool:
        world, node = self._world, self._node
        if why := self._quotas.charge(replica.pod):
            verdict = [f"The API server would refuse it: {why}."]
            return self._refuse(Explanation("", "blocked", verdict, caveats=gaps(world.snapshot)))
        for claim in replica.claims:
            if key_of(claim) not in world.snapshot.of(claim["kind"]):  # a StatefulSet keeps its own
                world.add(claim)
        pod: Pod = world.parse("Pod", msgspec.json.encode(replica.pod))
        world.remove("Pod", pod.key)
        self.notes += await_consumers(pod, world.cluster)
        is_first = self.found is None
        inquiry, case = self._inquiry, self._inquiry.case(pod, replica.pod, node)
        answer = partial(explain, world, pod, replica.pod, node, inquiry)
        self.found = self.found or answer()
        with inquiry.kept.in_force(pod):
            is_placed = self._place(case)
            plan = None if is_placed or pod.node_name else _plan(case)
        if not is_placed:
            if not (is_first or self._refused or (plan and self._evicting)):
                self.found = answer()
            if plan is None:
                return self._refuse(self.found)
            for key in plan.victims:
                world.remove("Pod", key)
            if place(pod, case.decider, world.now, plan.node) is None:
                return self._refuse(answer())
            self._evicting, self._victims = self._evicting + 1, self._victims + len(plan.victims)
        self.fitting += 1
        return True

    def _place(self, case: Case) -> bool:
        world, pod, named = self._world, case.pod, case.pod.node_name
        if not named:
            return place(pod, case.decider, world.now, self._node) is not None
        if world.cluster.node(named) is None:
            return False
        kubelet = world.decider_of(KUBELET)
        return place(as_the_kubelet_sees(pod), kubelet, world.now, named) is not None

    def _refuse(self, why: Explanation) -> bool:
        self.found = self.found if self._refused else why
        self._refused += 1
        return False

    def summary(self, total: int, noun: str) -> str:
        how = f", {self._evicting:,} of them by evicting {counted(self._victims, 'pod')} in all"
        how *= bool(self._evicting)
        if self._refused:
            share = f"Of its {counted(total, noun)}, {self.fitting:,} fit together{how}."
            return f"{share} This is the answer for the first that does not."
        if total == 1:
            return f"This is the answer for its one {noun}."
        first = "first that evicts" if self._evicting else "first"
        share = f"All of its {counted(total, noun)} fit together{how}."
        return f"{share} This is the answer for the {first}."


def _plan(case: Case) -> Preemption | None:
    """A scheduler evicts only for a pod that fits on no node at all."""
    try:
        with case.attempting() as attempt:
            if not isinstance(attempt, Attempt) or len(attempt.feasible()):
                return None
            outlook = preemption(case, attempt)
            return outlook if outlook.helps else None
    except PodError:
        return None
