"""Holds what the engine has cached for a plugin against what the plugin says now."""

from collections.abc import Hashable, Iterable

import numpy as np

from scheduler.framework.plain.plugin import OTHER_REASONS
from scheduler.framework.plugin import Reason
from scheduler.framework.runner import Runner
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


class StaleCacheError(AssertionError):
    """A plugin's result depends on something whose change would not reach the cache."""


def check_filter(runner: Runner, key: Hashable, cluster: Cluster) -> None:
    everywhere = Rows(cluster)
    cached = list(runner.refusals(key, everywhere))
    fresh = list(runner.plugin.filter(key, everywhere))
    for row in _present(cluster):
        alone = _verdict(runner.plugin.filter(key, Rows.one(cluster, row)), 0)
        _compare(runner, cluster, row, _verdict(cached, row), _verdict(fresh, row), alone)


def check_score(runner: Runner, key: Hashable, cluster: Cluster) -> None:
    cached = runner.raw_scores(key, Rows(cluster))
    fresh = runner.plugin.score(key, Rows(cluster))
    for row in _present(cluster):
        alone = runner.plugin.score(key, Rows.one(cluster, row))
        assert cached is not None and fresh is not None and alone is not None
        # Twelve digits, since NumPy may round a long array and a short one differently.
        ratings = (f"the score {each:.12g}" for each in (cached[row], fresh[row], alone[0]))
        _compare(runner, cluster, row, *ratings)


def _present(cluster: Cluster) -> list[int]:
    rows: list[int] = np.flatnonzero(cluster.nodes.present).tolist()
    return rows


def _verdict(refusals: Iterable[tuple[Reason, Mask]], position: int) -> str:
    return next((f"the refusal {why.text!r}" for why, mask in refusals if mask[position]), "a pass")


def _compare(
    runner: Runner, cluster: Cluster, row: int, cached: str, fresh: str, alone: str
) -> None:
    about = f"{runner.plugin.name} gives the node {cluster.nodes.names[row]}"
    if fresh != alone and OTHER_REASONS not in fresh:
        raise StaleCacheError(
            f"{about} {fresh} among all nodes, but {alone} when asked again about it alone. "
            "If it compares nodes, do that in normalise() or set `reads = Reads.CLUSTER`; "
            "if it keeps state or draws random numbers, it must not"
        )
    if cached != fresh and OTHER_REASONS not in cached + fresh:
        raise StaleCacheError(
            f"{about} {fresh} now, but the cache still has {cached}. It reads something besides "
            "its args, the key, the node and `data`: put that in the key, or return it from fetch()"
        )
