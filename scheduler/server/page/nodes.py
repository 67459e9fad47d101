"""The map of the nodes, and one node's numbers and pods."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest

from scheduler.analysis.usage import amount_in, not_shown
from scheduler.analysis.world import World
from scheduler.model.amounts import noun, rounded
from scheduler.model.labels import zone_of
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY, PODS
from scheduler.model.usage import MEASURED

MAX_RESOURCES = 50
MAX_LISTED = 300

_ALWAYS = (CPU, MEMORY, PODS)
_NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")

_rounded = lru_cache(maxsize=8192)(rounded)


def node_map(world: World, resource: str) -> dict[str, object]:
    """A node is `[name, percent, amounts, pod count, mark]`, which halves the size.

    One that is measured also has the percent and the amount that it uses.
    """
    cluster = world.cluster
    nodes = sorted((node for node in cluster.nodes.at if node is not None), key=lambda n: n.name)
    resources = _resources(nodes)
    resource = resource if resource in resources else CPU
    cells: dict[str, list[object]] = defaultdict(list)
    requested: dict[str, int] = defaultdict(int)
    allocatable: dict[str, int] = defaultdict(int)
    readings = world.usage.nodes if resource in MEASURED else {}
    in_use: dict[str, int] = defaultdict(int)
    measured: dict[str, int] = defaultdict(int)
    for node in nodes:
        row, zone = cluster.nodes.row_of[node.name], zone_of(node.labels)
        taken, room = cluster.requested.amount(row, resource), node.allocatable.get(resource, 0)
        requested[zone] += taken if room else 0
        allocatable[zone] += room
        amounts = f"{_rounded(resource, taken)} of {_rounded(resource, room)}"
        mark = "not-ready" if not _is_ready(node) else "cordoned" if node.unschedulable else ""
        pod_count = len(cluster.pods.on(row))
        cell: tuple[object, ...] = (node.name, _percent(taken, room), amounts, pod_count, mark)
        if room and (reading := readings.get(node.name)):
            used = amount_in(reading, resource)
            in_use[zone] += used
            measured[zone] += room
            cell += (_percent(used, room), rounded(resource, used))
        cells[zone].append(cell)
    zones = [
        {
            "name": zone,
            "percent": _percent(requested[zone], allocatable[zone]),
            "usedPercent": _percent(in_use[zone], measured[zone]),
            "nodes": each,
        }
        for zone, each in sorted(cells.items(), key=lambda item: (not item[0], item[0]))
    ]
    return {
        "resource": resource,
        "resources": [(name, noun(name)) for name in resources],
        "percent": _percent(sum(requested.values()), sum(allocatable.values())),
        "usedPercent": _percent(sum(in_use.values()), sum(measured.values())),
        "useNotes": not_shown(world.usage.why_no_nodes),
        "podCount": len(cluster.pods.by_key),
        "zones": zones,
    }


def node_detail(world: World, name: str) -> dict[str, object]:
    cluster = world.cluster
    if (node := cluster.node(name)) is None:
        return {"unanswered": "There is no such node."}
    row = cluster.nodes.row_of[name]
    pods, resources = cluster.pods.on(row), _resources([node])
    columns = [CPU, MEMORY, *(r for r in resources[3:] if cluster.requested.amount(row, r))]
    by_name = sorted(pods, key=lambda pod: pod.key)
    largest = nlargest(MAX_LISTED, by_name, key=lambda pod: (pod.request(CPU), pod.request(MEMORY)))
    reading = world.usage.nodes.get(name)
    used = {each: amount_in(reading, each) for each in MEASURED} if reading else {}
    pod_uses = {pod.key: use for pod in largest if (use := _use_of(world, pod))}
    causes = (world.usage.why_no_pods.get(pod.namespace) for pod in largest if pod.running)
    return {
        "zone": zone_of(node.labels),
        "isCordoned": node.unschedulable,
        "isReady": _is_ready(node),
        "fills": [
            _fill(
                each,
                cluster.requested.amount(row, each),
                node.allocatable.get(each, 0),
                used.get(each),
            )
            for each in resources
        ],
        "podCount": len(pods),
        "columns": [noun(each) for each in columns],
        "pods": [[pod.key, *(rounded(r, pod.request(r)) for r in columns)] for pod in largest],
        "podUses": pod_uses,
        "useNotes": not_shown(next(filter(None, causes), "") if reading and not pod_uses else ""),
        "nominated": sorted(pod.key for pod in cluster.holds.on(row))[:MAX_LISTED],
        "taints": [
            f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
            for taint in node.taints[:MAX_LISTED]
        ],
        "labels": [f"{key}={value}" for key, value in sorted(node.labels.items())[:MAX_LISTED]],
    }


def _resources(nodes: Iterable[Node]) -> list[str]:
    offered = {name for node in nodes for name, amount in node.allocatable.items() if amount}
    return [*_ALWAYS, *sorted(offered.difference(_ALWAYS))][:MAX_RESOURCES]


def _use_of(world: World, pod: Pod) -> list[str]:
    """For the first two columns, or nothing."""
    amounts = ((each, world.usage.of_pod(pod, each)) for each in MEASURED)
    return [rounded(each, amount) for each, amount in amounts if amount is not None]


def _fill(resource: str, taken: int, room: int, used: int | None) -> dict[str, object]:
    return {
        "noun": noun(resource),
        "requested": rounded(resource, taken),
        "used": None if used is None else rounded(resource, used),
        "free": rounded(resource, max(0, room - taken)),
        "allocatable": rounded(resource, room),
        "percent": _percent(taken, room),
    }


def _percent(used: int, room: int) -> int | None:
    """Rounded down, so that 100 means full."""
    return min(999, 100 * used // room) if room > 0 else None


def _is_ready(node: Node) -> bool:
    """By its taints, which is all that a scheduler goes by."""
    return not any(taint.key in _NOT_READY for taint in node.taints)
