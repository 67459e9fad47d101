"""The answer for a workload that the cluster has: that for its most typical pending pod."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.federation import explain_federated
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.overview import by_cause
from scheduler.analysis.explain.owners import troubles
from scheduler.analysis.explain.pods import explain_pod, require_node
from scheduler.analysis.gaps import gaps
from scheduler.analysis.workloads import pods_of, why_not_on, workload_in
from scheduler.analysis.workloads.federated import is_federated
from scheduler.analysis.world import World
from scheduler.model.amounts import counted
from scheduler.model.errors import BerthError
from scheduler.model.pod import Pod


def explain_workload(world: World, kind: str, key: str, node: str | None = None) -> Explanation:
    if kind == "Pod":
        return explain_pod(world, key, node)
    if kind == "Job" and is_federated(job := world.snapshot.get(kind, key) or {}):
        if node is not None:
            raise BerthError(f"the Job {key} is federated and has no pods here: leave out --node")
        return explain_federated(world.snapshot, key, job)
    require_node(world, node)
    subject = f"{kind.lower()} {key}"
    every = chain(world.cluster.pods.by_key.values(), world.pending.values())
    pods = pods_of(world.snapshot, every, kind, key)
    verdict = list(troubles(world.snapshot, Events(world.snapshot), kind, key))
    where = ""
    if kind == "DaemonSet" and node is not None:
        pods, where = [pod for pod in pods if _is_meant_for(pod, node)], f" for {node}"
    pending = [pod for pod in pods if not pod.node_name]
    if not pending:
        placed = f"It has {counted(len(pods), 'pod')}{where or ' on nodes'}, and none pending."
        verdict.append(placed if pods else f"It has no pods{where}.")
        if kind == "DaemonSet" and not pods:
            verdict += _exclusions(world, key, node)
        caveats = gaps(world.snapshot)
        return Explanation(subject, "placed" if pods else "absent", verdict, caveats=caveats)
    inquiry = Inquiry(world)
    commonest, *others = by_cause(world, pending, inquiry)
    found = explain_pod(world, commonest.pods[0], node, inquiry)
    share = f"Pending: {len(pending):,} of its {counted(len(pods), 'pod')}{where}."
    verdict.append(f"{share} This is the answer for {commonest.pods[0]}.")
    verdict += found.verdict
    verdict += [
        f"{each.pod_count:,} more, such as {each.pods[0]}: {each.cause}." for each in others
    ]
    return replace(found, subject=subject, verdict=verdict)


def _is_meant_for(pod: Pod, node: str) -> bool:
    required = pod.affinity.node.required
    named = required.named_nodes() if required else None
    return pod.node_name == node if pod.node_name else node in (named or ())


def _exclusions(world: World, key: str, only: str | None) -> Iterator[str]:
    nodes = [each for each in world.cluster.nodes.at if each and only in (None, each.name)]
    with suppress(BerthError):  # its pods would be refused, which its events say
        if workload := workload_in(world.snapshot, "DaemonSet", key):
            causes = Counter(filter(None, (why_not_on(workload, each) for each in nodes)))
            for cause, count in causes.most_common(3):
                yield f"It skips {only or counted(count, 'node')}: {cause}."
