"""The pods that are in the way, and the remedy of their going."""

from collections.abc import Iterable, Iterator

import numpy as np

from scheduler.analysis.explain.obstacles.obstacle import Options, Refusing
from scheduler.analysis.explain.remedy import Remedy
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet

MAX_REMOVALS = 3


def near(
    sets: Iterable[PodSet], rows: Ints, cluster: Cluster, topology_key: str | None = None
) -> list[str]:
    """The members on these rows, or in their domains of a topology key."""
    found: set[str] = set()
    for pods in sets:
        theirs, ours = pods.rows(), rows
        if topology_key is not None:
            codes = cluster.nodes.column(topology_key).codes
            theirs, ours = codes[theirs], codes[rows][codes[rows] != 0]
        found.update(pods.keys[at] for at in np.flatnonzero(np.isin(theirs, ours)).tolist())
    return sorted(found)


def can_go(other: Pod, pod: Pod) -> bool:
    """Removing a replica of the same owner would only make that one wait instead."""
    is_sibling = pod.owner is not None and (other.namespace, other.owner) == (
        pod.namespace,
        pod.owner,
    )
    return other.terminating or not (is_sibling or comes_with_its_node(other))


def removals(refusing: Refusing, keys: list[str]) -> Options:
    """The one option that all of these go, if they are few and can."""
    if not 0 < len(keys) <= MAX_REMOVALS:
        return []
    pods = [refusing.cluster.pods.by_key[key] for key in keys]
    if not all(can_go(each, refusing.case.pod) for each in pods):
        return []
    return [list(_removals(refusing, pods))]


def fewest_removals(refusing: Refusing, pods: Iterable[Pod], count: int) -> Options:
    """The one option that so many of these go, those that matter least."""
    movable = [each for each in pods if can_go(each, refusing.case.pod)]
    movable.sort(key=lambda each: (not each.terminating, each.priority, each.key))
    enough = len(movable) >= count
    return removals(refusing, [each.key for each in movable[:count]]) if enough else []


def against_limit(counts: Ints, limits: Ints) -> str:
    """Of the node that is nearest to having a place."""
    at = (counts - limits).argmin()
    is_uniform = (counts == counts[at]).all() and (limits == limits[at]).all()
    return f"{'' if is_uniform else 'at best '}{counts[at]:,} there, of {limits[at]:,} allowed"


def _removals(refusing: Refusing, pods: list[Pod]) -> Iterator[Remedy]:
    for pod in pods:
        node = refusing.name_of(refusing.cluster.pods.row_of[pod.key])
        if pod.terminating:
            yield _removal(pod, "wait", f"wait until pod {pod.key} has left {node}", 0.5)
        else:
            cost = 8 if pod.priority > refusing.case.pod.priority else 5
            yield _removal(pod, "remove", f"move pod {pod.key} off {node}, or delete it", cost)


def _removal(pod: Pod, lever: str, text: str, cost: float) -> Remedy:
    return Remedy.plain(lever, text, cost, lambda draft: draft.removed_pods.append(pod.key))
