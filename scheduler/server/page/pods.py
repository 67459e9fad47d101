"""The pending pods by cause, and one pod's explanation."""

import math
import time
from collections import defaultdict
from collections.abc import Generator
from heapq import nsmallest

from scheduler.analysis.explain import explain_pod
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.overview import by_cause
from scheduler.analysis.explain.owners import stalled
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.pod import Pod

MAX_CAUSES = 50
MAX_PODS_OF_A_CAUSE = 100
MAX_CAVEATS = 20
SLICE_SECONDS = 0.05

_FIRST_SLICE, _LARGEST_SLICE = 16, 256
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def pending_pods(world: World, namespace: str | None) -> Generator[None, None, dict[str, object]]:
    """`overview` in slices, between which the cluster may change. Whole, it can take seconds."""
    waiting = [pod for pod in world.pending.values() if namespace in (None, pod.namespace)]
    # A shape is examined once in each slice that has it, so pods that look alike go together.
    waiting.sort(key=lambda pod: (pod.namespace, pod.requests.amounts, pod.key))
    found: dict[str, list[Pod]] = defaultdict(list)
    caveats = {f"The {e.subject} {e.cause}.": None for e in stalled(world.snapshot, namespace)}
    size, inquiry = _FIRST_SLICE, Inquiry(world)
    while waiting:
        started = time.monotonic()
        pods = {p.key: world.pending[p.key] for p in waiting[:size] if p.key in world.pending}
        del waiting[:size]
        for each in by_cause(world, pods.values(), inquiry):
            found[each.cause] += (pods[key] for key in each.pods)
        caveats |= {text: None for pod in pods.values() for text in world.unevaluated(pod)}
        is_quick = time.monotonic() - started < SLICE_SECONDS
        size = min(2 * size, _LARGEST_SLICE) if is_quick else max(1, size // 2)
        yield
    commonest = sorted(found, key=lambda cause: (-len(found[cause]), cause))[:MAX_CAUSES]
    return {
        "namespace": namespace,
        "podCount": sum(map(len, found.values())),
        "causeCount": len(found),
        "causes": [_cause(cause, found[cause], world.now) for cause in commonest],
        "caveats": list(caveats)[:MAX_CAVEATS],
    }


def pod_detail(world: World, key: str) -> object:
    try:
        return explain_pod(world, key)
    except BerthError as error:
        return {"unanswered": str(error)}


def _cause(cause: str, pods: list[Pod], now: float) -> dict[str, object]:
    oldest = nsmallest(MAX_PODS_OF_A_CAUSE, pods, key=lambda pod: (pod.created, pod.key))
    return {"cause": cause, "podCount": len(pods), "pods": [(p.key, _age(p, now)) for p in oldest]}


def _age(pod: Pod, now: float) -> str:
    if not 0 < pod.created < math.inf:
        return ""
    seconds = now - pod.created
    return next((f"{seconds // size:.0f}{unit}" for unit, size in _UNITS if seconds >= size), "<1m")
