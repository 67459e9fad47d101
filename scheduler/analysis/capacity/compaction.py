"""How few nodes would hold the pods that a cluster runs: Borg's cell compaction."""

from collections import Counter
from math import ceil
from random import Random

import msgspec

from scheduler.analysis.capacity.load import Load, Stuck
from scheduler.analysis.capacity.shrinking import by_sums, precision, shrink
from scheduler.analysis.placing import Progress
from scheduler.analysis.world import World
from scheduler.state.arrays import Mask

_TRIALS, _FEW_TRIALS, _MANY_PODS = 11, 3, 20_000
_PERCENTILE = 90
_FULL_REPACKS = 4


class Unmoved(msgspec.Struct, frozen=True):
    pod: str
    node: str
    reason: str


class Compaction(msgspec.Struct, frozen=True, rename="camel"):
    nodes: int
    needed: int  # the 90th percentile of the trials
    trials: list[int]  # none if the pods could not be repacked on all of the nodes
    precision: int  # each search stopped within this many nodes
    lower_bound: int
    lower_bound_resource: str  # empty if the kept nodes have enough of everything
    kept_nodes: int  # the control plane's, and those of the `staying` pods
    limits: dict[str, int]  # what stopped the shrinking, and in how many trials
    scheduler_names: list[str]
    repacked_pods: int
    node_pods: int  # DaemonSets' and static ones, which go with their node
    leaving_pods: int  # terminating, or on a node that is gone; left out
    pending: list[str]  # left out
    staying: list[Unmoved]
    unplaced: list[Unmoved]


def compact(
    world: World, trials: int | None = None, seed: int = 0, progress: Progress | None = None
) -> Compaction:
    """Leaves the world as it is."""
    load = Load(world, seed)
    trials = trials or (_TRIALS if len(load.moving) <= _MANY_PODS else _FEW_TRIALS)
    repacker = _Repacker(load, progress or (lambda done, total: None), 1 + trials)
    unplaced = repacker.settle()
    amounts, kept = load.amounts(), int(load.kept.sum())
    others = (~load.kept).nonzero()[0].tolist()
    bound = by_sums(
        amounts, load.kept, lambda room: sorted((room[i] for i in others), reverse=True)
    )
    sizes: list[int] = []
    limits: Counter[str] = Counter()
    for trial in range(0 if unplaced else trials):
        repacker.begin_next_part()
        shrunk = shrink(load, amounts, Random(f"{seed} {trial}"), repacker.first_stuck)
        sizes.append(int(shrunk.nodes.sum()))
        limits.update(sorted(set(shrunk.limits)))
    placed = world.cluster.pods.by_key
    return Compaction(
        nodes=len(load.nodes),
        needed=sorted(sizes)[ceil(trials * _PERCENTILE / 100) - 1] if sizes else len(load.nodes),
        trials=sizes,
        precision=precision(len(load.nodes)),
        lower_bound=min(kept + bound.nodes, len(load.nodes)),
        lower_bound_resource=bound.resource,
        kept_nodes=kept,
        limits=dict(limits.most_common()),
        scheduler_names=sorted({pod.scheduler_name for pod in load.moving}),
        repacked_pods=len(load.moving),
        node_pods=len(load.residents),
        leaving_pods=load.leaving,
        pending=sorted(world.pending),
        staying=[Unmoved(k, p.node_name, why) for k, (p, why) in sorted(load.staying.items())],
        unplaced=[Unmoved(pod.key, placed[pod.key].node_name, why) for pod, why in unplaced],
    )


class _Repacker:
    def __init__(self, load: Load, progress: Progress, parts: int) -> None:
        self._load, self._progress, self._parts = load, progress, parts
        self._part = self._repacks = 0
        self._outcomes: dict[bytes, Stuck | None] = {}  # few nodes give few different cells

    def settle(self) -> list[Stuck]:
        """Leaves in place the pods that a repack on all nodes fails. Gives those it still fails."""
        load = self._load
        for left in reversed(range(_FULL_REPACKS)):
            self._repacks += 1
            stuck = list(load.repack(load.usable | load.kept, self._advance))
            if not stuck or not left:
                break
            why = "it found no room in a repack on all nodes: "
            load.keep_in_place([Stuck(pod, why + reason) for pod, reason in stuck])
        return stuck

    def begin_next_part(self) -> None:
        self._part, self._repacks = self._part + 1, 0

    def first_stuck(self, chosen: Mask) -> Stuck | None:
        if (key := chosen.tobytes()) not in self._outcomes:
            self._repacks += 1
            self._outcomes[key] = next(self._load.repack(chosen, self._advance), None)
        return self._outcomes[key]

    def _advance(self, done: int, total: int) -> None:
        """Nobody knows how many repacks a part takes, so each gets a share of what is left."""
        share = 1 - 0.6 ** (self._repacks - 1 + done / total)
        self._progress(int(1000 * (self._part + share)), 1000 * self._parts)
