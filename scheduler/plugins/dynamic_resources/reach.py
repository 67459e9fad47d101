"""Which pools each node can use. Nodes that share the same network pools form a group."""

import numpy as np

from scheduler.model.devices.slices import PoolId, ResourceSlice
from scheduler.model.node_affinity import NodeTerms
from scheduler.plugins.dynamic_resources.inventory import Inventory
from scheduler.plugins.dynamic_resources.pool import Pool, by_pool
from scheduler.state.arrays import Ints
from scheduler.state.changelog import ChangeLog
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_any_term
from scheduler.state.rows import Rows

_MAX_PATCHED = 1024


class Reach:
    def __init__(self, inventory: Inventory, cluster: Cluster) -> None:
        self._inventory, self._cluster = inventory, cluster
        nodes = cluster.nodes
        self.local: list[tuple[Pool, ...]] = [()] * nodes.capacity
        self.shared: list[Pool] = []
        self.groups: list[tuple[int, ...]] = [()]  # places in `shared`
        self.group_of: Ints = np.zeros(nodes.capacity, np.int64)
        self.row_log, self.shared_log = ChangeLog(), ChangeLog()
        self._layout, self._position = nodes.layout, nodes.log.position
        self._rows_of: dict[PoolId, set[int]] = {}
        self._places_of: dict[PoolId, list[int]] = {}
        self._place_by_slices: dict[tuple[str, ...], int] = {}
        self._group_by_selectors: dict[tuple[int, ...], int] = {(): 0}
        by_selector: dict[NodeTerms | None, list[ResourceSlice]] = {}
        for each in inventory.shared.values():
            by_selector.setdefault(each.nodes, []).append(each)
        self._selectors = list(by_selector.items())
        self._shared_ids = {each.pool for each in inventory.shared.values()}
        self._survey(np.flatnonzero(nodes.present))
        inventory.forget_news()

    def catch_up(self) -> bool:
        """False if so much has changed that a new one must be made."""
        inventory, nodes = self._inventory, self._cluster.nodes
        if inventory.all_changed or len(self.groups) > 2 * nodes.capacity + 1:
            return False
        if nodes.layout == self._layout:
            self._position = nodes.log.position
            if not (inventory.changed_nodes or inventory.changed_devices):
                return True
        rows = {nodes.row_of[name] for name in inventory.changed_nodes if name in nodes.row_of}
        if nodes.layout != self._layout:
            changed = nodes.log.since(self._position, _MAX_PATCHED)
            if changed is None:
                return False
            rows.update(changed)
        self._layout, self._position = nodes.layout, nodes.log.position
        if rows:
            self._survey(np.array(sorted(rows)))
        for device in inventory.changed_devices:
            pool_id, is_taken = device[:2], device in inventory.holders
            for row in self._rows_of.get(pool_id, ()):
                [pool] = (each for each in self.local[row] if each.id == pool_id)
                pool.mark(device[2], is_taken)
                self.row_log.record(row)
            for place in self._places_of.get(pool_id, ()):
                self.shared[place].mark(device[2], is_taken)
                self.shared_log.record(place)
        inventory.forget_news()
        return True

    def pools(self, row: int) -> list[Pool]:
        return [*self.local[row], *(self.shared[at] for at in self.groups[self.group_of[row]])]

    def _survey(self, numbers: Ints) -> None:
        rows = Rows(self._cluster, numbers)
        matched: dict[int, list[int]] = {row: [] for row in numbers.tolist()}
        for index, (terms, _) in enumerate(self._selectors):
            for row in (numbers[match_any_term(terms, rows)] if terms else numbers).tolist():
                matched[row].append(index)
        for row, selectors in matched.items():
            self._settle(row, tuple(selectors))

    def _settle(self, row: int, selectors: tuple[int, ...]) -> None:
        inventory, nodes = self._inventory, self._cluster.nodes
        for pool in self.local[row]:
            self._rows_of[pool.id].remove(row)
            if not self._rows_of[pool.id]:
                del self._rows_of[pool.id]
        slices = list(inventory.local.get(nodes.names[row], {}).values())
        if nodes.at[row] is None:
            slices, selectors = [], ()
        elif any(each.pool in self._shared_ids for each in slices):
            # A pool with slices of both kinds must be judged whole, so this node shares nothing.
            slices, selectors = slices + self._slices(selectors), ()
        self.local[row] = tuple(Pool(each, inventory.holders) for each in by_pool(slices))
        for pool in self.local[row]:
            self._rows_of.setdefault(pool.id, set()).add(row)
        if selectors not in self._group_by_selectors:
            self._group_by_selectors[selectors] = len(self.groups)
            self.groups.append(tuple(map(self._place, by_pool(self._slices(selectors)))))
        self.group_of[row] = self._group_by_selectors[selectors]
        self.row_log.record(row)

    def _slices(self, selectors: tuple[int, ...]) -> list[ResourceSlice]:
        return [each for index in selectors for each in self._selectors[index][1]]

    def _place(self, slices: list[ResourceSlice]) -> int:
        keys = tuple(each.key for each in slices)
        place = self._place_by_slices.setdefault(keys, len(self.shared))
        if place == len(self.shared):
            self.shared.append(Pool(slices, self._inventory.holders))
            self._places_of.setdefault(slices[0].pool, []).append(place)
        return place
