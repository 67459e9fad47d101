"""The answer for workloads that are not applied yet: that for the first pod which does not fit."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from scheduler.analysis.amounts import counted
from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.pods import explain, require_node
from scheduler.analysis.explain.workloads import pods_of
from scheduler.analysis.placing import await_consumers, place
from scheduler.analysis.workloads import Admitted, Replica, Workload
from scheduler.analysis.world import World
from scheduler.model.pod import Pod
from scheduler.model.snapshot import key_of


def explain_manifests(world: World, admitted: Admitted, node: str | None) -> list[Explanation]:
    """The world ends with the pods that fit in it, so each workload meets the earlier ones."""
    for document in admitted.objects:
        world.add(document)
    require_node(world, node)
    replaced = [_withdraw(world, each) for each in admitted.workloads]
    return [
        _explain(world, workload, node, count)
        for workload, count in zip(admitted.workloads, replaced, strict=True)
    ]


def _withdraw(world: World, workload: Workload) -> int:
    """Takes out the pods that it has now, as a finished rollout would."""
    pods = pods_of(world, workload.kind, workload.key)
    for pod in pods:
        world.remove("Pod", pod.key)
    return len(pods)


def _explain(world: World, workload: Workload, node: str | None, replaced: int) -> Explanation:
    subject = f"{workload.kind.lower()} {workload.key}"
    for document in workload.owners:
        world.add(document)
    found: Explanation | None = None
    fitting, notes = 0, list[str]()
    replicas = list(_replicas(world, workload, node))
    for earlier, replica in enumerate(replicas):
        for claim in replica.claims:
            if key_of(claim) not in world.snapshot.of(claim["kind"]):  # a StatefulSet keeps its own
                world.add(claim)
        pod: Pod = world.parse("Pod", msgspec.json.encode(replica.pod))
        world.remove("Pod", pod.key)
        notes += await_consumers(pod, world.cluster)
        found = found or explain(world, pod, replica.pod, node)
        if place(pod, world.decider_for(pod), world.now, node) is not None:
            fitting += 1
            continue
        if 0 < fitting == earlier:
            found = explain(world, pod, replica.pod, node)
        if workload.kind != "DaemonSet":  # the rest are alike
            break
    if found is None:
        return Explanation(subject, "absent", ["It would have no pods."])
    verdict = list(found.verdict)
    if len(replicas) > 1:
        share = f"All of its {fitting:,} pods fit together. This is the answer for the first."
        if fitting < len(replicas):
            share = f"Of its {len(replicas):,} pods, {fitting:,} fit together. "
            share += "This is the answer for the first that does not."
        verdict.insert(0, share)
    caveats = found.caveats + notes
    if replaced:
        caveats.append(f"The {counted(replaced, 'pod')} that it has now were taken as gone.")
    return replace(found, subject=subject, verdict=verdict, caveats=caveats)


def _replicas(world: World, workload: Workload, only: str | None) -> Iterator[Replica]:
    if workload.kind != "DaemonSet":
        return map(workload.replica, range(workload.count))
    nodes = [each for each in world.cluster.nodes.at if each and only in (None, each.name)]
    return filter(None, map(workload.replica_for, nodes))
