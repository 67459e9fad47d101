"""How a pod's unbound claims would be met on each node: by a free volume, or by a new one."""

from typing import NamedTuple

import numpy as np

from scheduler.model.kinds import CSI_DRIVER, PERSISTENT_VOLUME, STORAGE_CAPACITY
from scheduler.model.labels import Selector
from scheduler.model.node_affinity import NOWHERE, NodeTerms
from scheduler.model.storage import Format, StorageClass, Volume, VolumeClaim
from scheduler.plugins.volumes.shelf import NONE
from scheduler.plugins.volumes.stock import Stock
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_any_term, match_names
from scheduler.state.rows import Rows

_NO_PROVISIONER = ("", "kubernetes.io/no-provisioner")


class Wish(NamedTuple):
    """An unbound claim without its name, so that the replicas of a StatefulSet look alike."""

    storage_class: str
    size: int
    format: Format
    selector: Selector | None
    selected_node: str | None
    has_own_volume: bool
    own_affinity: NodeTerms | None
    provisioned_on: NodeTerms | None
    needs_capacity: bool


class Supply(NamedTuple):
    """Each vector has all rows."""

    ranks: list[Ints]  # for each wish, that of the volume on its shelf; NONE for a new one
    unmet: Mask
    lacks_space: Mask


def wish_of(claim: VolumeClaim, storage_class: StorageClass, cluster: Cluster) -> Wish:
    own, driver = own_volume(claim, cluster), cluster.get(CSI_DRIVER, storage_class.provisioner)
    return Wish(
        claim.storage_class,
        claim.size,
        claim.format,
        claim.selector,
        claim.selected_node,
        own is not None,
        own.affinity if own else None,
        NOWHERE if storage_class.provisioner in _NO_PROVISIONER else storage_class.topologies,
        driver is not None and driver.reports_capacity,
    )


def own_volume(claim: VolumeClaim, cluster: Cluster) -> Volume | None:
    """One that is set aside for the claim. No other volume is then considered."""
    for key in sorted(cluster.index(Stock).set_aside.get(claim.key, ())):
        volume = cluster.objects(PERSISTENT_VOLUME).by_key[key]
        if (
            volume.is_meant_for(claim)
            and volume.storage_class == claim.storage_class
            and volume.size >= claim.size
            and volume.format.is_same_type(claim.format)
            and not volume.terminating
        ):
            return volume
    return None


def supply(wishes: tuple[Wish, ...], cluster: Cluster) -> Supply:
    """The wishes take their volumes in order. The first that cannot be met gives the reason."""
    stock, asked = cluster.index(Stock), (wishes, cluster.nodes.layout)
    if stock.memo is None or stock.memo[0] != asked:
        stock.memo = asked, _work_out(wishes, stock, Rows(cluster))
    found: Supply = stock.memo[1]
    return found


def reaches(affinity: NodeTerms | None, rows: Rows) -> Mask:
    return rows.filled(True) if affinity is None else match_any_term(affinity, rows)


def _work_out(wishes: tuple[Wish, ...], stock: Stock, rows: Rows) -> Supply:
    unmet, lacks_space = rows.filled(False), rows.filled(False)
    for wish in wishes:
        if wish.selected_node is not None:
            unmet |= ~match_names([wish.selected_node], rows)
    all_ranks: list[Ints] = []
    taken: dict[str, list[Ints]] = {}
    for wish in wishes:
        ranks = _existing(wish, stock, taken.setdefault(wish.storage_class, []), rows)
        all_ranks.append(ranks)
        is_new = (ranks == NONE) & ~unmet & ~lacks_space
        can_provision = reaches(wish.provisioned_on, rows)
        unmet |= is_new & ~can_provision
        if wish.needs_capacity:
            shelf = stock.shelves.get((STORAGE_CAPACITY, wish.storage_class))
            roomy = shelf.has_one_of(wish.size, rows.cluster.nodes) if shelf else rows.filled(False)
            lacks_space |= is_new & can_provision & ~roomy
    return Supply(all_ranks, unmet, lacks_space)


def _existing(wish: Wish, stock: Stock, taken: list[Ints], rows: Rows) -> Ints:
    shelf = stock.shelves.get((PERSISTENT_VOLUME, wish.storage_class))
    if wish.selected_node is None and wish.has_own_volume:
        return np.where(reaches(wish.own_affinity, rows), 0, NONE)
    if wish.selected_node is not None or shelf is None:
        return np.full(rows.size, NONE)
    taken.append(shelf.smallest(wish.size, wish.format, wish.selector, taken, rows.cluster.nodes))
    return taken[-1]
