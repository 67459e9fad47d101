from dataclasses import dataclass

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, Plugin, Reads
from scheduler.model.pod import Pod
from scheduler.model.requests import Requests
from scheduler.plugins.fragmentation.costs import Costs
from scheduler.plugins.fragmentation.room import Floats
from scheduler.plugins.fragmentation.survey import Survey
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_DIGITS = 9  # beyond these, costs differ only by rounding
# Where there are more ranks than points, the best ranks keep a point each and the worst share.
_LEVELS = 1 - np.linspace(1, 0, MAX_SCORE) ** 6


@dataclass(frozen=True)
class Fragmentation(Plugin[Requests]):
    """Prefers the node where a pod takes the least room from pods like those already placed."""

    reads = Reads.CLUSTER

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Requests:
        return pod.requests

    def score(self, key: Requests, rows: Rows) -> Floats:
        room, mix = rows.cluster.index(Survey).take(rows.cluster)
        distinct, spread_out = room.distinct(rows.numbers())
        return -Costs(room, mix, key.amounts, distinct).total().round(_DIGITS)[spread_out]

    def normalise(self, key: Requests, raw: Floats) -> Ints | int:
        """By rank, since costs span many orders of magnitude. Only the best get the full score."""
        ordered = np.sort(raw)
        steps = ordered[1:][ordered[1:] != ordered[:-1]]
        if not len(steps):
            return MAX_SCORE
        if len(steps) > MAX_SCORE:
            steps = steps[
                (_LEVELS * (len(steps) - MAX_SCORE)).astype(np.int64) + np.arange(MAX_SCORE)
            ]
        return MAX_SCORE * np.searchsorted(steps, raw, side="right") // len(steps)
