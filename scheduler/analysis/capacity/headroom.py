"""How many more pods of a workload fit without evicting any, and what stops the next."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

import msgspec

from scheduler.analysis.capacity.copies import copies_of, single_node_claims
from scheduler.analysis.capacity.refusals import refusals
from scheduler.analysis.capacity.rounds import fill, is_order_free
from scheduler.analysis.explain.wording import some
from scheduler.analysis.gangs.kept_room import KeptRoom
from scheduler.analysis.placing import Progress, await_consumers, place
from scheduler.analysis.queues.heeding import on_ignored_queues
from scheduler.analysis.workloads import Quotas, Workload
from scheduler.analysis.world import World
from scheduler.model.amounts import counted
from scheduler.model.errors import BerthError
from scheduler.model.labels import zone_of
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS

MAX_COPIES = 1_000_000
MAX_DECIDED = 20_000  # unless more are asked for; each decision counts the copies before it


class Limit(msgspec.Struct, frozen=True, rename="camel"):
    reason: str
    nodes: int
    nodes_with_copies: int  # on these it has run out


class Headroom(msgspec.Struct, frozen=True, rename="camel"):
    kind: str
    name: str  # with its namespace
    scheduler_name: str
    copies: int
    is_cut_short: bool  # so more fit
    by_zone: dict[str, int]  # "" for nodes without one
    by_node: dict[str, int]
    limits: list[Limit]  # the first is what runs out most
    caveats: list[str]


def headroom(
    world: World,
    workload: Workload,
    most: int | None = None,
    progress: Progress | None = None,
    quotas: Quotas | None = None,
) -> Headroom:
    """The copies stay in the world."""
    if workload.kind == "DaemonSet":
        raise BerthError(
            f"the DaemonSet {workload.key} has one pod on each node, so there is nothing to count;"
            " `berth simulate -f` shows where its pods fit"
        )
    world.finish_starts()  # a cap on starting pods only sets the pace
    for owner in workload.owners:
        world.add(owner)
    filling = _Filling(world, workload, most)
    notes = _notes(filling.first, filling.second, world)
    notes += _on_gangs(workload, world)
    rows: Counter[int] = Counter()
    steps = filling.steps()
    allowance = quotas.allowance(workload.replica(0).pod) if quotas else None
    bound = min(most or MAX_COPIES, allowance.pods if allowance else MAX_COPIES)
    for done, row in enumerate(islice(steps, bound)):
        rows[row] += 1
        if progress and done % 64 == 0:
            progress(done, filling.bound)
    is_cut_short = next(steps, None) is not None or filling.refused is None
    nodes = world.cluster.nodes
    if allowance and rows.total() == allowance.pods:  # the next is refused before any node is tried
        everywhere = set(nodes.present.nonzero()[0].tolist())
        is_cut_short, filling.refused = False, {allowance.why: everywhere}
    by_zone: Counter[str] = Counter()
    for row, copies in rows.items():
        by_zone[zone_of(node.labels) if (node := nodes.at[row]) else ""] += copies
    limits = [
        Limit(text, len(refused), len(refused & rows.keys()))
        for text, refused in (filling.refused or {}).items()
    ]
    return Headroom(
        workload.kind,
        workload.key,
        filling.first.scheduler_name,
        rows.total(),
        is_cut_short,
        _most_first(by_zone),
        _most_first({nodes.names[row]: copies for row, copies in rows.items()}),
        sorted(limits, key=lambda each: (-each.nodes_with_copies, -each.nodes, each.reason)),
        notes,
    )


class _Filling:
    def __init__(self, world: World, workload: Workload, most: int | None) -> None:
        self._world, self._most = world, most
        self._copies = copies_of(workload, world)
        self.first, self.second = next(self._copies), next(self._copies)
        self._decider = world.decider_for(self.first)
        self.bound = most or MAX_DECIDED  # for a progress bar
        self.refused: dict[str, set[int]] | None = None  # once a copy has been

    def steps(self) -> Iterator[int]:
        """The row of each copy."""
        decider, now, pod = self._decider, self._world.now, self.first
        for decided in count(1):
            if (row := place(pod, decider, now)) is None:
                break
            if self._most is None and decided > MAX_DECIDED:
                return
            yield row
            pod = self.second if decided == 1 else next(self._copies)
            if decided == 1 and is_order_free(pod, self.first, decider, now):
                self.bound = min(self._most or MAX_COPIES, _free_slots(self._world))
                yield from fill(pod, decider, now)
                break
        self.refused = refusals(pod, decider, now)


def _free_slots(world: World) -> int:
    cluster = world.cluster
    free = cluster.nodes.allocatable.columns[PODS] - cluster.requested.columns[PODS]
    return max(1, int(free.clip(0, MAX_COPIES).sum()))


def _most_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))


def _on_gangs(workload: Workload, world: World) -> Iterator[str]:
    pod: Pod = world.parse("Pod", msgspec.json.encode(workload.replica(0).pod))
    if pod.gang:
        yield "The copies are counted as single pods: their gang's size and topology are left out."
    if holders := dict.fromkeys(each.label for each in KeptRoom(world).of(pod)):
        yield f"The room that Berth probably keeps for {some(holders)} counts as free."


def _notes(first: Pod, second: Pod, world: World) -> list[str]:
    notes = await_consumers(first, world.cluster)
    notes += [
        f'The copies share the ReadWriteOnce claim "{name}". The scheduler does not mind that, but'
        " only those on one node could start."
        for name in single_node_claims(first, second, world)
    ]
    notes += on_ignored_queues(world.cluster.shares, [first])
    if first.gates:
        notes.append("The copies have scheduling gates, and are counted as if those were lifted.")
    if waiting := len(world.pending.keys() - world.cluster.holds.by_key.keys()):
        notes.append(f"No room is set aside for the {counted(waiting, 'pod')} pending now.")
    return notes
