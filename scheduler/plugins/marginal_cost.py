from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from scheduler.framework.fullness import Shares, check_resources, counted_as, fullness
from scheduler.framework.plugin import Plugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY, Requests
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_FULLEST = 2.0  # keeps the powers finite on a node that is overcommitted
_CHEAPEST = 1e-12  # and the logarithm, on one that has none of the resources


class Key(NamedTuple):
    resources: tuple[str, ...]
    requests: Requests
    base: int


@dataclass(frozen=True)
class MarginalCost(Plugin[Key]):
    """Prefers the node whose cost grows least, where cost is exponential in fullness (E-PVM).

    With n nodes, a node costs the sum over its resources of n ** (requested / allocatable).
    """

    resources: tuple[str, ...] = ()

    reads = Reads.AMOUNTS

    def __post_init__(self) -> None:
        check_resources(self.resources)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        requests = pod.requests
        # What the pod does not ask for costs the same before and after.
        names = self.resources or dict.fromkeys((CPU, MEMORY, *dict(requests.amounts)))
        asked = tuple(name for name in names if requests.amount(counted_as(name)))
        return Key(asked, requests, max(cluster.nodes.count, 2)) if asked else None

    def score(self, key: Key, rows: Rows) -> Shares:
        offered, used, asked = fullness(key.resources, key.requests, rows)
        rate = log(key.base)
        before = np.exp(rate * np.minimum(used, _FULLEST))
        growth = before * np.expm1(rate * np.minimum(asked, _FULLEST)) * offered
        # The same order, but one nearly full node does not make all the others look alike.
        scores: Shares = -np.log(np.maximum(growth.sum(axis=0), _CHEAPEST))
        return scores
