from collections import Counter
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from scheduler.framework.fullness import MAX_RESOURCES, Shares, check_resources, fullness
from scheduler.framework.plugin import Plugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Requests
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.nodes import NodeTable
from scheduler.state.rows import Rows

_DIGITS = 9  # normalising would stretch a rounding error between equal nodes to 100 points


class Key(NamedTuple):
    resources: tuple[str, ...]
    requests: Requests


@dataclass(frozen=True)
class StrandedResources(Plugin[Key]):
    """Prefers the node where the least is left over once its scarcest resource runs out.

    With f the free share of each resource that a node has, it strands the sum of f - min(f).
    The node on which that grows least wins.
    """

    resources: tuple[str, ...] = ()

    reads = Reads.AMOUNTS

    def __post_init__(self) -> None:
        check_resources(self.resources)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        resources = self.resources or cluster.nodes.derived(_commonest_resources, cluster.nodes)
        return Key(resources, pod.requests) if resources else None

    def score(self, key: Key, rows: Rows) -> Shares:
        offered, used, asked = fullness(key.resources, key.requests, rows)
        return np.round(_stranded(used, offered) - _stranded(used + asked, offered), _DIGITS)


def _stranded(used: Shares, offered: Mask) -> Shares:
    full = np.minimum(used, 1) * offered
    stranded: Shares = ((full.max(axis=0) - full) * offered).sum(axis=0)
    return stranded


def _commonest_resources(nodes: NodeTable) -> tuple[str, ...]:
    offers = map(attrgetter("allocatable"), filter(None, nodes.at))
    counts = Counter(chain.from_iterable(offers))
    del counts[PODS]
    return tuple(sorted(sorted(counts, key=lambda name: (-counts[name], name))[:MAX_RESOURCES]))
