"""NodeResourcesFit and NodeResourcesBalancedAllocation."""

import math
from itertools import pairwise

from tests.reference.attempt import Refusal
from tests.reference.cluster import dig
from tests.reference.requests import (
    NATIVE,
    SCORING_DEFAULTS,
    allocatable,
    is_extended,
    requests,
    scored_usage,
    total,
)

CPU_AND_MEMORY = [{"name": "cpu"}, {"name": "memory"}]


def filter_fit(attempt, node):
    room, pods = allocatable(node), attempt.pods_on(node)
    used, asked = total(map(requests, pods)), requests(attempt.pod)
    short = [
        resource
        for resource, amount in asked.items()
        if amount > 0
        and amount > room.get(resource, 0) - used.get(resource, 0)
        and not is_ignored(attempt.profile, resource)
    ]
    reasons = [f"Insufficient {resource}" for resource in short]
    if len(pods) + 1 > room.get("pods", 0):
        reasons.append("Too many pods")
    if not reasons:
        return None
    return Refusal(tuple(reasons), all(asked[r] <= room.get(r, 0) for r in short))


def is_ignored(profile, resource):
    args = profile.args("NodeResourcesFit")
    return is_extended(resource) and (
        resource in args.get("ignoredResources", [])
        or resource.partition("/")[0] in args.get("ignoredResourceGroups", [])
    )


def score_fit(attempt, nodes):
    strategy = attempt.profile.args("NodeResourcesFit").get("scoringStrategy", {})
    asked = requests(attempt.pod, defaults=SCORING_DEFAULTS, pod_level=False)

    def score(node):
        used = total(map(scored_usage, attempt.pods_on(node)))
        loads = _loads(strategy.get("resources") or CPU_AND_MEMORY, asked, used, node)
        match strategy.get("type", "LeastAllocated"):
            case "LeastAllocated":
                return _mean([(max(room - load, 0) * 100 // room, w) for load, room, w in loads])
            case "MostAllocated":
                return _mean([(min(load, room) * 100 // room, w) for load, room, w in loads])
        shape = dig(strategy, "requestedToCapacityRatio", "shape")
        points = [(_on_shape(shape, min(100, load * 100 // room)), w) for load, room, w in loads]
        counted = [(value, weight) for value, weight in points if value > 0]
        if not counted:
            return 0
        return math.floor(sum(v * w for v, w in counted) / sum(w for _, w in counted) + 0.5)

    return [score(node) for node in nodes]


def score_balance(attempt, nodes):
    args = attempt.profile.args("NodeResourcesBalancedAllocation")
    resources, asked = args.get("resources") or CPU_AND_MEMORY, requests(attempt.pod)
    if not any(asked.get(resource["name"]) for resource in resources):
        return [0] * len(nodes)

    def score(node):
        used = total(map(requests, attempt.pods_on(node)))
        shares = [min(1, load / room) for load, room, _ in _loads(resources, asked, used, node)]
        return int((1 - _deviation(shares)) * 100)

    return [score(node) for node in nodes]


def _deviation(shares):
    if len(shares) < 2:
        return 0
    if len(shares) == 2:
        return abs(shares[0] - shares[1]) / 2
    mean = _add_in_order(shares) / len(shares)
    return math.sqrt(_add_in_order((s - mean) * (s - mean) for s in shares) / len(shares))


def _add_in_order(values):
    """From Python 3.12 `sum` compensates for rounding, which Go does not."""
    result = 0.0
    for value in values:
        result += value
    return result


def _loads(resources, asked, used, node):
    """(load with the pod, allocatable, weight) for each resource that counts on this node."""
    room = allocatable(node)
    weights = {resource["name"]: resource.get("weight") or 1 for resource in resources}
    return [
        (used.get(r, 0) + asked.get(r, 0), room[r], weight)
        for r, weight in weights.items()
        if room.get(r) and (r in NATIVE or asked.get(r))
    ]


def _mean(weighted):
    return sum(v * w for v, w in weighted) // sum(w for _, w in weighted) if weighted else 0


def _on_shape(shape, utilization):
    points = [(point["utilization"], point["score"] * 10) for point in shape]
    if utilization <= points[0][0]:
        return points[0][1]
    for (u0, s0), (u1, s1) in pairwise(points):
        if utilization <= u1:
            return s0 + math.trunc((s1 - s0) * (utilization - u0) / (u1 - u0))
    return points[-1][1]
