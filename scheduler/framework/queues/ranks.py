"""How siblings rank: queues, tenants and jobs. The lowest goes first."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable
from itertools import count, islice
from typing import Any, TypeVar, cast

from scheduler.framework.queue_order import Unit
from scheduler.framework.queues.branch import Branch, Head, Ranking
from scheduler.model.jobs import Job, job_of
from scheduler.state.cluster import Cluster
from scheduler.state.queues.jobs import ByJob, ByNamespace
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share, Use

V = TypeVar("V")
Rank = tuple[Any, ...]
Path = list[tuple[Hashable, Ranking]]
Route = tuple[bool, Path]  # whether it is among the queues, and the branches from there

# After so many refusals in a row a tenant lets the others go first, or its backlog of pods that fit
# nowhere would hold them all up.
PATIENCE = 32
_REMEMBERED = 65_536
_TOUCHES_KEPT = 1024
_IDLE = Use()


class Ranks:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._shares = cluster, cluster.shares
        self._births: OrderedDict[Hashable, tuple[float, int]] = OrderedDict()
        self._turns: OrderedDict[Hashable, int] = OrderedDict()
        self._clock = count()
        # Each order catches up when it is next asked, so those that are not asked cost nothing.
        self.regroupings = self.touches = 0
        self._touched: deque[Route] = deque(maxlen=_TOUCHES_KEPT)

    def touch(self, route: Route) -> None:
        """The ranks along it may have changed."""
        self.touches += 1
        self._touched.appendleft(route)

    def touched_since(self, touches: int) -> Iterable[Route] | None:
        """None if there were too many to keep."""
        missed = self.touches - touches
        return islice(self._touched, missed) if missed <= _TOUCHES_KEPT else None

    def note_birth(self, unit: Unit) -> None:
        """A job is as old as the oldest of its pods that Berth has seen."""
        if (job := job_of(unit.pod)) is not None:
            own, running = unit.pod.created, self._cluster.pods.tally(ByJob).get(job)
            birth = min(own, running.since) if running else own, unit.arrival
            _remember(self._births, job, min(birth, self._births.get(job, birth)))

    def seniority(self, unit: Unit) -> tuple[float, int]:
        return self._births.get(job_of(unit.pod)) or (unit.pod.created, unit.arrival)

    def take_turn(self, tenant: Hashable) -> None:
        _remember(self._turns, tenant, next(self._clock))

    def by_turn(self, branch: Branch, head: Head) -> Rank:
        return head.rank, branch.refusals // PATIENCE, self._turns.get(branch.key, -1), head.arrival

    def by_age(self, branch: Branch, head: Head) -> Rank:
        return head.rank, self.seniority(head.unit)

    def by_job_use(self, branch: Branch, head: Head) -> Rank:
        running = self._cluster.pods.tally(ByJob).get(cast(Job, branch.key))
        share = self._shares.dominant_share(running.used) if running else 0.0
        return head.rank, branch.refusals // PATIENCE, share, self.seniority(head.unit)

    def by_namespace_use(self, branch: Branch, head: Head) -> Rank:
        used = self._cluster.pods.tally(ByNamespace).get(cast(str, branch.key), _IDLE)
        return head.rank, branch.refusals // PATIENCE, self._shares.dominant_share(used), branch.key

    def by_queue_use(self, branch: Branch, head: Head) -> Rank:
        """Spark's order. A guarantee counts only for a pod that asks for some of it."""
        share, delay = cast(Share, branch.key), branch.refusals // PATIENCE
        if promised := share.promised:
            asked, total = asked_by(head.unit.pod.requests), self._shares.total
            # One beyond the whole cluster is a mistake, and would put its queue first for ever.
            names = [name for name, _ in asked if 0 < promised.get(name, 0) <= total(name)]
            fullness = max((share.used.get(name, 0) / promised[name] for name in names), default=1)
            if fullness < 1:
                return delay, 0, fullness, share.name
        return delay, 1, self._shares.dominant_share(share.used) / share.spec.weight, share.name

    def as_weight_one(self, branch: Branch, used: Use) -> Rank:
        """Pods that stand beside queues: those in none, and those in the parent itself."""
        return branch.refusals // PATIENCE, 1, self._shares.dominant_share(used), ""

    def by_direct_use(self, branch: Branch, head: Head) -> Rank:
        parent = cast(Branch, branch.parent)
        return self.as_weight_one(branch, cast(Share, parent.key).direct)


def _remember(recent: OrderedDict[Hashable, V], key: Hashable, value: V) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
