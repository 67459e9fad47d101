"""One pod, as it is put to the engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scheduler.analysis.world import World
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Held
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document
from scheduler.state.arrays import Mask
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class Case:
    world: World
    decider: Decider
    pod: Pod
    document: Document  # empty for a pod that has a node already
    only: str | None = None  # the one node that is asked about

    @contextmanager
    def attempting(self) -> Iterator[Attempt | Held]:
        with self.decider.attempting(self.pod, self.world.now) as attempt:
            yield attempt

    def asked_rows(self) -> Mask:
        cluster = self.world.cluster
        if self.only is None:
            return cluster.nodes.present.copy()
        return match_names([self.only], Rows(cluster))
