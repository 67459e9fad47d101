"""Real use beside requests: of the nodes that are too full for a pod, or of a pod that runs."""

from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation, NodeUse, PodUse
from scheduler.analysis.explain.obstacles.resources import name_of_lack
from scheduler.analysis.usage import amount_in, not_shown
from scheduler.analysis.world import World
from scheduler.model.amounts import counted, noun, rounded
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU
from scheduler.model.usage import MEASURED

_FAR_ABOVE = 2  # times the use
_POINTER = "Requests there are far above use: `berth rightsize` says which could be lowered."


def with_node_use(world: World, pod: Pod, found: Explanation) -> Explanation:
    """Of the nearest group, which the verdict is about."""
    if found.fitting_count or not found.groups:
        return found
    nearest = found.groups[0]
    rules = {rule.name for rule in nearest.rules}
    if not (lacking := [name for name in MEASURED if name_of_lack(name) in rules]):
        return found
    if not world.usage.nodes:
        return _with_cause(world, pod, found, world.usage.why_no_nodes)
    uses = [use for name in lacking if (use := _use_of(world, name, nearest.nodes))]
    sentences = [_on_nodes(each) for each in uses]
    if any(each.requested > _FAR_ABOVE * each.used for each in uses):
        sentences.append(_POINTER)
    return replace(found, verdict=found.verdict + sentences, node_use=uses)


def with_pod_use(world: World, pod: Pod, found: Explanation) -> Explanation:
    """After the first sentence, which says where it is."""
    uses = [
        PodUse(name, used, pod.request(name), _limit(pod, name))
        for name in MEASURED
        if (used := world.usage.of_pod(pod, name)) is not None
    ]
    if not uses:
        why = world.usage.why_no_pods.get(pod.namespace, "") if pod.running else ""
        return _with_cause(world, pod, found, why)
    where, *rest = found.verdict
    sentence = f"It uses {' and '.join(map(_on_pod, uses))}."
    return replace(found, verdict=[where, sentence, *rest], pod_use=uses)


def _with_cause(world: World, pod: Pod, found: Explanation, why: str) -> Explanation:
    is_said = world.serving(pod).measuring and not world.usage.nodes
    return found if is_said else replace(found, caveats=found.caveats + not_shown(why))


def _use_of(world: World, resource: str, names: list[str]) -> NodeUse | None:
    """Pods that do not run use nothing yet, which says nothing of their requests."""
    cluster, readings = world.cluster, world.usage.nodes
    if not (nodes := [node for name in names if name in readings and (node := cluster.node(name))]):
        return None
    pods = (pod for node in nodes for pod in cluster.pods.on(cluster.nodes.row_of[node.name]))
    return NodeUse(
        resource,
        [node.name for node in nodes],
        used=sum(amount_in(readings[node.name], resource) for node in nodes),
        requested=sum(pod.request(resource) for pod in pods if pod.running),
        allocatable=sum(node.allocatable.get(resource, 0) for node in nodes),
    )


def _limit(pod: Pod, resource: str) -> int | None:
    limits = pod.limits
    if resource == CPU:
        return limits.cpu if limits.caps_cpu else None
    return limits.memory if limits.caps_memory else None


def _on_nodes(use: NodeUse) -> str:
    name = use.resource
    where = use.nodes[0] if len(use.nodes) == 1 else f"{counted(len(use.nodes), 'node')} like that"
    return (
        f"On {where}, running pods request {rounded(name, use.requested)} of "
        f"{rounded(name, use.allocatable)} {noun(name)}, and {rounded(name, use.used)} is in use."
    )


def _on_pod(use: PodUse) -> str:
    name = use.resource
    request = f"request {rounded(name, use.requested)}" if use.requested else "no request"
    limit = "no limit" if use.limit is None else f"limit {rounded(name, use.limit)}"
    return f"{rounded(name, use.used)} {noun(name)} ({request}, {limit})"
