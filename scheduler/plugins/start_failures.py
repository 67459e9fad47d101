from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, ArgumentError, PercentPlugin
from scheduler.framework.remembering import ReadsHistory
from scheduler.model.duration import Duration
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.history import Failure
from scheduler.state.rows import Rows

_HALF_LIVES_KEPT = 8  # by then one failure takes less than half a point
_NODES_THAT_CONVICT_IMAGES = 3
_NAMESPACES_THAT_CONVICT_A_NODE = 2
_LONGEST_HALF_LIFE = 7 * 24 * 3600
_DIGESTS_KEPT = 8  # profiles may differ in their half-life


class Key(NamedTuple):
    namespace: str
    images: tuple[str, ...]
    now: float


class Evidence:
    """Recent failures as arrays, with whom each concerns."""

    def __init__(self, failures: list[Failure], cluster: Cluster) -> None:
        nodes_of: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
        for each in failures:
            nodes_of[each.images].add(each.node_name)
        failures = [each for each in failures if cluster.node(each.node_name)]
        blames_node = [len(nodes_of[each.images]) < _NODES_THAT_CONVICT_IMAGES for each in failures]
        witnesses: defaultdict[str, set[str]] = defaultdict(set)
        self._of_namespace: defaultdict[str, list[int]] = defaultdict(list)
        self._of_workload: defaultdict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
        for index, each in enumerate(failures):
            self._of_workload[each.namespace, each.images].append(index)
            if blames_node[index]:
                self._of_namespace[each.namespace].append(index)
                witnesses[each.node_name].add(each.namespace)
        agreed = [len(witnesses[f.node_name]) >= _NAMESPACES_THAT_CONVICT_A_NODE for f in failures]
        self._of_everybody = np.array(blames_node, np.bool_) & np.array(agreed, np.bool_)
        self.rows = np.array([cluster.nodes.row_of[each.node_name] for each in failures], np.int64)
        self.times = np.array([each.at for each in failures], np.float64)

    def concerning(self, key: Key) -> Ints:
        concerns = self._of_everybody.copy()
        concerns[self._of_namespace.get(key.namespace, [])] = True
        concerns[self._of_workload.get((key.namespace, key.images), [])] = True
        return np.flatnonzero(concerns)


@dataclass(frozen=True)
class StartFailures(PercentPlugin[Key], ReadsHistory):
    """Each recent failure to start on a node halves its score."""

    half_life: Duration = Duration(300.0)  # noqa: RUF009

    def __post_init__(self) -> None:
        if not 1 <= self.half_life <= _LONGEST_HALF_LIFE:
            raise ArgumentError("halfLife", "must be from 1s to 168h")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        return Key(pod.namespace, pod.images, now) if cluster.history.failures else None

    def score(self, key: Key, rows: Rows) -> Ints | None:
        evidence = self._evidence(rows.cluster, key.now)
        if not len(counted := evidence.concerning(key)):
            return None
        weights = np.exp2(np.minimum(evidence.times[counted] - key.now, 0) / self.half_life)
        by_row = np.bincount(evidence.rows[counted], weights, rows.cluster.nodes.capacity)
        scores: Ints = np.rint(MAX_SCORE * np.exp2(-rows.take(by_row))).astype(np.int64)
        return scores

    def _evidence(self, cluster: Cluster, now: float) -> Evidence:
        history = cluster.history
        since = (now // self.half_life - _HALF_LIVES_KEPT) * self.half_life
        inputs = since, cluster.nodes.layout
        if inputs not in history.digests:
            if len(history.digests) >= _DIGESTS_KEPT:
                history.digests.clear()
            recent = [each for each in history.failures.values() if each.at >= since]
            history.digests[inputs] = Evidence(recent, cluster)
        evidence: Evidence = history.digests[inputs]
        return evidence
