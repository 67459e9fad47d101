"""All that the plugin keeps for one cluster."""

from typing import Any, ClassVar, NamedTuple

from scheduler.framework.plugin import PodError, Reason
from scheduler.model.devices.slices import Device, ResourceSlice
from scheduler.model.kind import Kind
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.inventory import Inventory
from scheduler.plugins.dynamic_resources.offers import Offers
from scheduler.plugins.dynamic_resources.outcomes import Outcomes
from scheduler.plugins.dynamic_resources.reach import Reach
from scheduler.plugins.dynamic_resources.solver import Solver
from scheduler.plugins.dynamic_resources.traits import Judges, Sorter, judge_of
from scheduler.state.cluster import Cluster
from scheduler.state.lazy import Lazy

_MAX_DEMANDS, _MAX_SELECTORS = 64, 128


class Grant(NamedTuple):
    option: Option
    source: ResourceSlice
    device: Device


class _Work:
    """For one demand."""

    def __init__(self, offers: Offers, solver: Solver) -> None:
        self.offers, self.solver = offers, solver
        self.outcomes: Outcomes | None = None


class Allocator:
    kinds: ClassVar[tuple[Kind[Any], ...]] = Inventory.kinds

    def __init__(self) -> None:
        self.inventory = Inventory()
        self.allowance = Allowance()
        self._reach: Reach | None = None
        self._work: dict[Demand, _Work] = {}  # the last used comes last
        self._judges: Judges = Lazy(
            lambda expression: judge_of(expression, self.allowance), _MAX_SELECTORS
        )

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        self.inventory.changed(kind, old, new)

    def outcomes(self, demand: Demand, cluster: Cluster) -> Outcomes:
        reach, work = self._current_reach(cluster), self._work_for(demand)
        if work.outcomes is None or work.outcomes.is_bloated:
            work.outcomes = Outcomes(reach, work.offers, work.solver)
        work.outcomes.catch_up()
        return work.outcomes

    def is_behind(self, demand: Demand) -> bool:
        """Whether its last attempt may have left nodes unseen."""
        work = self._work.get(demand)
        return bool(work and work.outcomes and not work.outcomes.is_finished)

    def allocate(self, demand: Demand, row: int, cluster: Cluster) -> list[Grant]:
        self.allowance.renew(unlimited=True)  # the filter has got through this node already
        work = self._work_for(demand)
        pools = self._current_reach(cluster).pools(row)
        listed = [each for pool in pools for each in work.offers.listed(pool)]
        answer = work.solver.solve(tuple([traits for traits, _, _ in listed]))
        self.allowance.renew()
        if isinstance(answer, Reason):
            raise PodError(answer.text)
        chosen = [(option, *listed[place][1:]) for option, place in answer]
        return [Grant(option, source, source.devices[at]) for option, source, at in chosen]

    def _current_reach(self, cluster: Cluster) -> Reach:
        if self._reach is None or not self._reach.catch_up():
            self._reach = Reach(self.inventory, cluster)
            for work in self._work.values():
                work.outcomes = None
        return self._reach

    def _work_for(self, demand: Demand) -> _Work:
        work = self._work.pop(demand, None)
        if work is None:
            offers = Offers(demand, Sorter(demand, self._judges, self.allowance))
            work = _Work(offers, Solver(demand, self.allowance))
            if len(self._work) >= _MAX_DEMANDS:
                del self._work[next(iter(self._work))]
        self._work[demand] = work
        return work
