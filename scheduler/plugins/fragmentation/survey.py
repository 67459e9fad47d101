"""Keeps the room in step with the cluster. What it gives depends only on the present state."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from scheduler.model.kind import Kind
from scheduler.plugins.fragmentation.demand import Demand, Need
from scheduler.plugins.fragmentation.room import Floats, Room
from scheduler.plugins.fragmentation.sample import Group
from scheduler.plugins.fragmentation.supply import BASIC, Supply
from scheduler.state.cluster import Cluster


class Mix(NamedTuple):
    """The demand of the placed pods, in the order of a room's shapes, needs and resources."""

    pods: Floats  # for how many each shape stands
    needs: list[tuple[Group[Need], float]]  # and for how many like itself each stands
    totals: Floats


class Survey:
    kinds: ClassVar[tuple[Kind[Any], ...]] = ()

    def __init__(self) -> None:
        self._supply: Supply | None = None
        self._room: Room | None = None
        self._basis: object = None

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        """It follows the cluster's logs instead."""

    def take(self, cluster: Cluster) -> tuple[Room, Mix]:
        supply = self._supply
        if supply is None or supply.position != cluster.nodes.log.position:
            supply = self._supply = Supply(cluster)
        demand = cluster.pods.tally(Demand)
        resources = [name for name in supply.totals if name in BASIC or name in demand.totals]
        shapes, shape_scales = demand.shapes.draw(supply.units)
        needs, need_scales = demand.needs.draw(supply.units)
        basis = (supply, resources, [each.key for each in shapes], [each.key for each in needs])
        if self._room is None or basis != self._basis or not self._room.catch_up():
            self._room, self._basis = Room(cluster, *basis), basis
        return self._room, Mix(
            np.array([each.count for each in shapes], np.float64) * shape_scales,
            list(zip(needs, need_scales, strict=True)),
            np.array([demand.totals.get(name, 0) for name in resources], np.float64),
        )
