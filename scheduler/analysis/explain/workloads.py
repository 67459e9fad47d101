"""The answer for a workload that the cluster has: that for its most typical pending pod."""

from msgspec.structs import replace

from scheduler.analysis.amounts import counted
from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.overview import by_cause
from scheduler.analysis.explain.owners import troubles
from scheduler.analysis.explain.pods import explain_pod, require_node
from scheduler.analysis.gaps import gaps
from scheduler.analysis.workloads import controllers_of
from scheduler.analysis.world import World
from scheduler.model.pod import Pod


def explain_workload(world: World, kind: str, key: str, node: str | None = None) -> Explanation:
    if kind == "Pod":
        return explain_pod(world, key, node)
    require_node(world, node)
    subject, pods = f"{kind.lower()} {key}", pods_of(world, kind, key)
    verdict = list(troubles(world.snapshot, Events(world.snapshot), kind, key))
    pending = [pod for pod in pods if not pod.node_name]
    if not pending:
        placed = f"It has {counted(len(pods), 'pod')} on nodes, and none pending."
        verdict.append(placed if pods else "It has no pods.")
        caveats = gaps(world.snapshot)
        return Explanation(subject, "placed" if pods else "absent", verdict, caveats=caveats)
    commonest, *others = by_cause(world, pending)
    found = explain_pod(world, commonest.pods[0], node)
    share = f"Pending: {len(pending):,} of its {counted(len(pods), 'pod')}."
    verdict.append(f"{share} This is the answer for {commonest.pods[0]}.")
    verdict += found.verdict
    verdict += [
        f"{each.pod_count:,} more, such as {each.pods[0]}: {each.cause}." for each in others
    ]
    return replace(found, subject=subject, verdict=verdict)


def pods_of(world: World, kind: str, key: str) -> list[Pod]:
    """Those that are placed or pending."""
    controllers, namespace = controllers_of(world.snapshot, kind, key), key.partition("/")[0]
    return [
        pod
        for pods in (world.cluster.pods.by_key, world.pending)
        for pod in pods.values()
        if pod.namespace == namespace
        and pod.owner is not None
        and (pod.owner.kind, pod.owner.name) in controllers
    ]
