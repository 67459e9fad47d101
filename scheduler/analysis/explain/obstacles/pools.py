"""TenantPools and PodCaps."""

from collections.abc import Iterator

import numpy as np

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, part
from scheduler.model.requests import PODS
from scheduler.plugins.pools import PodCaps, TenantPools
from scheduler.plugins.pools.caps import BUSY, FULL
from scheduler.plugins.pools.tenants import POOLS_ANNOTATION
from scheduler.state.arrays import Ints
from scheduler.state.cluster import STARTING
from scheduler.state.rows import Rows


def confinement(refusing: Refusing) -> Iterator[Obstacle]:
    plugin, own, namespace = refusing.plugin, refusing.key, refusing.case.pod.namespace
    assert isinstance(plugin, TenantPools)
    column = refusing.cluster.nodes.column(plugin.pool_label)

    def detail(rows: Ints) -> Detail:
        pools = sorted(column.values[code] or "none" for code in np.unique(column.codes[rows]))
        has = wording.some(own) or "no pool"
        return Detail(f"{plugin.pool_label} is {wording.some(pools)}, and {namespace} has {has}")

    def options(row: int) -> Options:
        if pool := column.values[column.codes[row]]:
            return [[_granting(namespace, sorted((*own, pool)))]]
        return [[_labelling(refusing.name_of(row), plugin.pool_label, own[0])]]

    name = "outside its namespace's pools" if own else "in a pool reserved for other namespaces"
    yield Obstacle(plugin.name, name, refusing.failing(own), Weight.FOREIGN, detail, options)


def _granting(namespace: str, pools: list[str]) -> Remedy:
    value = ",".join(pools)

    def apply(draft: Draft) -> None:
        plain = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        document = draft.snapshot.get("Namespace", namespace) or plain
        part(document, "metadata", "annotations")[POOLS_ANNOTATION] = value
        draft.companions.append(document)

    text = f"annotate the namespace {namespace} with {POOLS_ANNOTATION}={value}"
    return Remedy.plain("pools", text, 9, apply)


def _labelling(node: str, label: str, pool: str) -> Remedy:
    def apply(draft: Draft) -> None:
        part(draft.node(node), "metadata", "labels")[label] = pool

    return Remedy.plain("pool label", f"label {node} with {label}={pool}", 7, apply)


def caps(refusing: Refusing) -> Iterator[Obstacle]:
    plugin, cluster = refusing.plugin, refusing.cluster
    assert isinstance(plugin, PodCaps)
    every = refusing.attempt.filtering.rows_with_holds()

    def numbers(counted: str, rows: Ints) -> str:
        counts, most = every.requested(counted)[rows], plugin.caps(counted, every)[rows]
        return occupants.against_limit(counts, most)

    def starting(rows: Ints) -> Detail:
        asked = set(rows.tolist())
        slots = {key for key, row in cluster.starting.items() if row in asked}
        pods = sorted(slots & cluster.pods.by_key.keys())  # a failed start's slot is no pod
        return Detail(f"{numbers(STARTING, rows)}; this passes by itself", pods)

    def options(row: int) -> Options:
        excess = every.requested(PODS)[row] + 1 - plugin.caps(PODS, Rows.one(cluster, row))[0]
        return occupants.fewest_removals(refusing, cluster.pods.on(row), int(excess))

    yield Obstacle(
        plugin.name,
        "at its cap on pods",
        refusing.failing(refusing.key, FULL, every),
        Weight.OCCUPIED,
        lambda rows: Detail(numbers(PODS, rows)),
        options,
        spares_new_nodes=True,
    )
    yield Obstacle(
        plugin.name,
        "at its cap on starting pods",
        refusing.failing(refusing.key, BUSY),
        Weight.OCCUPIED,
        starting,
        spares_new_nodes=True,
    )
