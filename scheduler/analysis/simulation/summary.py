"""From a finished run to its result."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np

from scheduler.analysis.explain.queues.caps import held_by
from scheduler.analysis.queues.heeding import on_ignored_queues
from scheduler.analysis.simulation.life import Life
from scheduler.analysis.simulation.meter import Floats, Room, Samples
from scheduler.analysis.simulation.result import (
    Blocked,
    Nodes,
    PendingGroup,
    Placement,
    Result,
    Timeline,
    Usage,
    Waits,
)
from scheduler.analysis.simulation.run import Run
from scheduler.analysis.simulation.scenario import Scenario
from scheduler.engine.actions import WAITING_FOR_GANG
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import describe_failure
from scheduler.framework.queues.caps import Excess
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Requests
from scheduler.model.snapshot import POD_GROUP_KINDS

POINTS = 200  # of a timeline
_PLACES = 4


def summarise(run: Run, scenario: Scenario, blocked: list[Blocked], notes: list[str]) -> Result:
    pods, meter, samples = run.pods, run.meter, run.meter.samples()
    shares = samples.requested / np.maximum(samples.allocatable, 1)
    pending = _pending(run)
    is_any_lost = any(each.is_lost and not each.is_before_scenario for each in pods.evictions)
    is_timed = any(each.at or each.duration for each in scenario.trace)
    return Result(
        ok=not (blocked or is_any_lost or any(group.pods for group in pending)),
        seconds=float(samples.seconds[-1]),
        nodes=Nodes(len(meter.nodes), meter.nodes_used, int(samples.nodes_used.max())),
        resources=_usage(run, samples, shares),
        waits=_waits(pods.placements),
        pending=pending,
        blocked=blocked,
        evictions=pods.evictions,
        placements=pods.placements,
        timeline=_timeline(meter.resources, samples, shares, is_timed),
        notes=[*notes, *_unknown_groups(run), *_on_ignored_queues(run)],
    )


def waits_of(placements: Iterable[Placement]) -> list[float]:
    """In order. Infinite for a pod that never started."""
    return sorted(
        math.inf if each.started is None else round(each.started - each.arrived, 3)
        for each in placements
        if each.arrived is not None
    )


def _waits(placements: list[Placement]) -> Waits:
    waits = waits_of(placements)
    started = [each for each in waits if each < math.inf]

    def rank(percent: int) -> float | None:
        at = -(-len(waits) * percent // 100) - 1
        return started[at] if 0 <= at < len(started) else None

    return Waits(
        len(waits), len(waits) - len(started), rank(50), rank(95), max(started, default=None)
    )


def _pending(run: Run) -> list[PendingGroup]:
    groups: dict[str, PendingGroup] = {}
    for key, life in run.pods.waiting.items():
        reason = f"{life.preface} {_reason(run, life)}".lstrip()
        group = groups.setdefault(reason, PendingGroup(reason, [], []))
        (group.pending_before if life.lineage.was_pending else group.pods).append(key)
    return sorted(groups.values(), key=lambda g: (-len(g.pods), -len(g.pending_before), g.reason))


def _reason(run: Run, life: Life) -> str:
    """The engine is asked again, since its last word may be from long ago."""
    pod, engine = life.pod, run.store.engine
    if life.set_aside:
        return life.set_aside
    if not life.is_created:
        return "Not created: it waits for an earlier pod of its StatefulSet."
    try:
        if engine.deciders[pod.scheduler_name].is_gated(pod):
            return f"Held by scheduling gates: {', '.join(pod.gates) or 'those of a plugin'}."
        if said := _said_of_its_gang(run, pod):
            return said
        if caps := _caps_of(run, pod):
            return f"It is {held_by(caps)}."
        return engine.preview(pod, run.store.now).message or "It would fit at its next attempt."
    except Exception as error:  # as the engine does, whatever a plugin makes of one pod
        return describe_failure(error)


def _caps_of(run: Run, pod: Pod) -> list[Excess]:
    if run.cluster.shares.queue_of(pod) is None:
        return []
    with run.store.engine.deciders[pod.scheduler_name].attempting(pod, run.store.now) as attempt:
        return attempt.excesses() if isinstance(attempt, Attempt) else []


def _on_ignored_queues(run: Run) -> list[str]:
    pods = chain(run.cluster.pods.by_key.values(), (life.pod for life in run.pods.waiting.values()))
    return on_ignored_queues(run.cluster.shares, pods)


def _said_of_its_gang(run: Run, pod: Pod) -> str:
    """A member may fit by itself, so the reason is the condition that the engine last wrote."""
    condition = run.conditions.get(pod.key)
    if pod.gang is None or condition is None or condition.pod.uid != pod.uid:
        return ""
    is_of_gang = condition.reason == WAITING_FOR_GANG or condition.message.startswith("gang ")
    return condition.message if is_of_gang else ""


def _unknown_groups(run: Run) -> list[str]:
    snapshot = run.store.snapshot
    gangs = {life.pod.gang.gang for life in run.pods.waiting.values() if life.pod.gang}
    kinds = ((each, POD_GROUP_KINDS[each.api]) for each in gangs if each.api in POD_GROUP_KINDS)
    absent = {each.api: kind for each, kind in kinds if str(each) not in snapshot.of(kind)}
    return [
        f"Missing podgroups of {api} ({why}): their pods are left pending. Give them with -f."
        for api, kind in sorted(absent.items())
        if (why := snapshot.why_unknown(kind))
    ]


def _usage(run: Run, samples: Samples, shares: Floats) -> list[Usage]:
    meter, cluster = run.meter, run.cluster
    waiting = (life.pod for life in run.pods.waiting.values())
    shapes = meter.shapes + Counter(p.requests for p in waiting if not comes_with_its_node(p))
    lengths = np.diff(samples.seconds, append=samples.seconds[-1])
    free = {-1: meter.free_at(-1, cluster)}
    usage = []
    for at, resource in enumerate(meter.resources):
        share, room_seconds = shares[:, at], math.fsum(samples.allocatable[:, at] * lengths)
        used_seconds = math.fsum(samples.requested[:, at] * lengths)
        peak = len(share) - 1 - int(share[::-1].argmax())  # the last time that it was reached
        if (typical := _typical(shapes, resource)) and peak not in free:
            free[peak] = meter.free_at(peak, cluster)
        usage.append(
            Usage(
                resource,
                meter.allocatable[resource],
                meter.requested[resource],
                final=round(float(share[-1]), _PLACES),
                peak=round(float(share[peak]), _PLACES),
                mean=round(
                    used_seconds / room_seconds if room_seconds else float(share[-1]), _PLACES
                ),
                stranded=_stranded(free[-1], resource, typical),
                stranded_at_peak=_stranded(free.get(peak, []), resource, typical),
            )
        )
    return usage


def _typical(shapes: Counter[Requests], resource: str) -> dict[str, int]:
    """Of the pods that ask for this resource, the median of each request. Empty if none does."""
    asking = [(shape, pods) for shape, pods in shapes.items() if shape.amount(resource)]
    typical = {PODS: 1} if asking else {}
    total = sum(pods for _, pods in asking)
    for name in {name for shape, _ in asking for name, _ in shape.amounts}:
        below = 0
        for amount, pods in sorted((shape.amount(name), pods) for shape, pods in asking):
            if 2 * (below := below + pods) >= total:
                typical[name] = amount
                break
    return {name: amount for name, amount in typical.items() if amount}


def _stranded(nodes: list[Room], resource: str, typical: dict[str, int]) -> int:
    return sum(
        max(0, free.get(resource, 0))
        for free in nodes
        if any(free.get(name, amount) < amount for name, amount in typical.items())
    )


def _timeline(
    resources: Iterable[str], samples: Samples, shares: Floats, is_timed: bool
) -> Timeline:
    """A sample holds until the next."""
    count = len(samples.seconds)
    starts = samples.seconds if is_timed else np.arange(count, dtype=np.float64)
    end = max(float(starts[-1]), 0.001) if is_timed else float(count)
    times = np.append(starts, end)
    edges = np.linspace(0, end, 1 + (POINTS if is_timed else min(POINTS, count)))
    means = {}
    for resource, share in zip(resources, shares.T, strict=True):
        integral = np.append(0, np.cumsum(share * np.diff(times)))
        mean = np.diff(np.interp(edges, times, integral)) / np.diff(edges)
        means[resource] = mean.round(_PLACES).tolist()
    firsts = np.maximum(np.searchsorted(starts, edges[:-1], side="right") - 1, 0)
    lasts = np.append(np.searchsorted(starts, edges[1:-1], side="left"), count)
    pending = [
        int(samples.pending[a : max(b, a + 1)].max()) for a, b in zip(firsts, lasts, strict=True)
    ]
    return Timeline(is_timed, end, means, pending)
