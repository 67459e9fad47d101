"""The whole answer for one pod."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.blind_spots import blind_spot, last_said, waits_for_an_unseen_queue
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.dull_causes import dull_causes
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.gangs.judging import judge
from scheduler.analysis.explain.gangs.sentences import on_the_rest
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.placement import placement
from scheduler.analysis.explain.use import with_node_use, with_pod_use
from scheduler.analysis.gangs.muster import goes_with_its_gang, muster
from scheduler.analysis.gaps import gaps
from scheduler.analysis.kubelet import KUBELET, as_the_kubelet_sees
from scheduler.analysis.queues.heeding import on_ignored_queues
from scheduler.analysis.world import World
from scheduler.config.findings import nearest, quote
from scheduler.model.errors import BerthError
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document


def explain_pod(
    world: World, key: str, node: str | None = None, inquiry: Inquiry | None = None
) -> Explanation:
    """One that the cluster has, pending or placed."""
    if pending := world.pending.get(key):
        return explain(world, pending, world.snapshot.get("Pod", key) or {}, node, inquiry)
    placed = world.cluster.pods.by_key.get(key)
    if placed is None:
        raise BerthError(f"pod {key} is not pending: it has finished, or is gone or going")
    return with_pod_use(world, placed, _as_placed(world, placed, node))


def _as_placed(world: World, placed: Pod, node: str | None) -> Explanation:
    require_node(world, node)
    unplaced = msgspec.structs.replace(placed, node_name="")
    found = _by_its_scheduler(Inquiry(world), unplaced, {}, node)
    verdict = [
        f"It is on {placed.node_name}, so its scheduling is done. If it has not started, the cause "
        "is on that node: see `kubectl describe`."
    ]
    if _is_absent(world, placed.node_name):
        verdict = [f"It is bound to {placed.node_name}, and there is no such node: it cannot run."]
    if goes_with_its_gang(world, placed) and (gang := muster(world, placed)) is not None:
        return Explanation(
            found.subject,
            "placed",
            verdict + on_the_rest(world, placed, gang),
            found.judged_by,
            placed.node_name,
            caveats=found.caveats,
        )
    if found.state != "unknown":
        verdict.append(f"Were it scheduled now: {' '.join(found.verdict)}")
    return replace(found, state="placed", verdict=verdict, node=placed.node_name, preemption=None)


def explain(
    world: World,
    pod: Pod,
    document: Document,
    node: str | None,
    inquiry: Inquiry | None = None,
    *,
    is_new: bool = False,
) -> Explanation:
    """One that is pending, or not created yet. `is_new` says so of one that the world has."""
    require_node(world, node)
    if pod.node_name:
        return _by_its_kubelet(world, pod)
    found = _by_its_scheduler(inquiry or Inquiry(world), pod, document, node, is_new=is_new)
    found = with_node_use(world, pod, found)
    dull = list(dull_causes(world, pod, Events(world.snapshot)))
    verdict, state = [each.sentence for each in dull] + found.verdict, found.state
    if (said := last_said(pod)) and not pod.gates:
        quoted = f'Its scheduler last said: "{said}"'
        if blind_spot(world.snapshot) or waits_for_an_unseen_queue(world.snapshot, pod):
            verdict.insert(len(dull), quoted)
            state = "unknown" if state in ("fits", "preempts") else state
        elif state == "fits" and not dull:
            verdict.append(
                f"{quoted} Either it has not tried again yet, or it has a rule that is not "
                "evaluated here."
            )
    return replace(
        found, state="blocked" if any(e.blocks for e in dull) else state, verdict=verdict
    )


def require_node(world: World, node: str | None) -> None:
    if node is not None and _is_absent(world, node):
        like = nearest(node, world.snapshot.of("Node"))
        advice = f"; did you mean {like}?" if like else ""
        raise BerthError(f"there is no node {quote(node)}{advice}")


def _is_absent(world: World, node: str) -> bool:
    return world.cluster.node(node) is None and "Node" not in world.snapshot.missing


def _by_its_scheduler(
    inquiry: Inquiry, pod: Pod, document: Document, node: str | None, *, is_new: bool = False
) -> Explanation:
    serving, case = inquiry.world.serving(pod), inquiry.case(pod, document, node)
    found = _judged(case, lambda each: judge(each, inquiry.kept), is_new=is_new)
    caveats = case.world.unevaluated(pod) + on_ignored_queues(case.world.cluster.shares, [pod])
    return replace(found, judged_by=serving.source, caveats=caveats + found.caveats)


def _by_its_kubelet(world: World, pod: Pod) -> Explanation:
    name = pod.node_name
    opening = f"It sets nodeName, so no scheduler sees it, and only {name} can admit it."
    if _is_absent(world, name):
        return Explanation(f"pod {pod.key}", "blocked", [opening, "There is no such node."])
    found = _judged(Case(world, world.decider_of(KUBELET), as_the_kubelet_sees(pod), {}, name))
    verdict = [f"It fits on {name}."] if found.state == "fits" else found.verdict
    return replace(found, verdict=[opening, *verdict], preemption=None, ranking=[])


def _judged(
    case: Case, by: Callable[[Case], Explanation] = placement, *, is_new: bool = False
) -> Explanation:
    world, pod = case.world, case.pod
    warning = blind_spot(world.snapshot)
    if "Node" in world.snapshot.missing:
        return Explanation(f"pod {pod.key}", "unknown", [warning])
    found = by(case)
    is_new |= pod.key not in world.pending and pod.key not in world.cluster.pods.by_key
    return replace(
        found,
        subject=f"pod {pod.key}",
        verdict=[warning, *found.verdict] if warning else found.verdict,
        caveats=found.caveats + gaps(world.snapshot, [pod], are_new=is_new),
    )
