"""The whole answer for one pod."""

import msgspec
from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.dull_causes import dull_causes
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.placement import placement
from scheduler.analysis.gaps import gaps
from scheduler.analysis.world import World
from scheduler.config.findings import nearest, quote
from scheduler.model.errors import BerthError
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document

_MAX_QUOTED = 500


def explain_pod(world: World, key: str, node: str | None = None) -> Explanation:
    """One that the cluster has, pending or placed."""
    if pending := world.pending.get(key):
        return explain(world, pending, world.snapshot.get("Pod", key) or {}, node)
    placed = world.cluster.pods.by_key.get(key)
    if placed is None:
        raise BerthError(f"pod {key} is not pending: it has finished, or is gone or going")
    found = explain(world, msgspec.structs.replace(placed, node_name=""), {}, node, is_placed=True)
    verdict = [
        f"It is on {placed.node_name}, so its scheduling is done. If it has not started, the cause "
        "is on that node: see `kubectl describe`.",
        f"Were it scheduled now: {' '.join(found.verdict)}",
    ]
    return replace(found, state="placed", verdict=verdict, node=placed.node_name, preemption=None)


def explain(
    world: World, pod: Pod, document: Document, node: str | None, *, is_placed: bool = False
) -> Explanation:
    require_node(world, node)
    found = placement(Case(world, world.decider_for(pod), pod, document, node))
    dull = [] if is_placed else list(dull_causes(world, pod, Events(world.snapshot)))
    verdict = [each.sentence for each in dull] + found.verdict
    is_blocked = any(each.blocks for each in dull)
    if pod.node_name:
        verdict.insert(0, f"It sets nodeName, so no scheduler sees it: {pod.node_name} decides.")
    elif found.state == "fits" and pod.unscheduled is not None and not dull:
        verdict.append(
            f'Its scheduler last said: "{pod.unscheduled.message[:_MAX_QUOTED]}" Either it has not '
            "tried again yet, or it has a rule that is not evaluated here."
        )
    return replace(
        found,
        subject=f"pod {pod.key}",
        state="blocked" if is_blocked else found.state,
        verdict=verdict,
        judged_by=world.serving(pod).source,
        caveats=[*world.serving(pod).unevaluated(pod), *gaps(world.snapshot)],
    )


def require_node(world: World, node: str | None) -> None:
    if node is not None and world.cluster.node(node) is None:
        like = nearest(node, world.snapshot.of("Node"))
        raise BerthError(
            f"there is no node {quote(node)}" + (f"; did you mean {like}?" if like else "")
        )
