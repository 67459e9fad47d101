"""Room for the part of `minResources` that no placed member accounts for."""

from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from scheduler.framework.decider import Decider
from scheduler.framework.gangs.shapes import Freed, shapes_of
from scheduler.framework.gangs.terms import Terms
from scheduler.framework.queues.rights import priority_against_holds, yields_to_claim
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.model.set_aside import SET_ASIDE, Purpose, SetAside
from scheduler.state.by_priority import Floats
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import PlacedMembers
from scheduler.state.kept_room import kept
from scheduler.state.rows import Rows


def owed(terms: Terms, cluster: Cluster) -> Amounts:
    taken = cluster.pods.tally(PlacedMembers).of(terms.gang).amounts
    roster = cluster.gangs.by_key.get(terms.gang)
    if roster is not None and roster.succeeded:
        taken = taken + roster.succeeded.amounts
    return tuple(
        (name, least - taken[name]) for name, least in terms.resources if least > taken[name]
    )


def room_to_come(
    terms: Terms, member: Pod, decider: Decider, now: float, freed: Freed | None = None
) -> tuple[SetAside, list[str]]:
    """As much as there is, and the resources of which that is not enough.

    Nothing says what the pods will be like. So it takes few nodes, where large ones fit too, and
    only those that `member` may use, unless these could never hold all of `minResources`.
    """
    cluster, amounts = decider.cluster, owed(terms, decider.cluster)
    shapes, _ = shapes_of([replace(member, node_name="")], decider, now)
    is_open = shapes[member.key].open_rows if shapes else cluster.nodes.present
    offered = cluster.nodes.allocatable.columns
    is_enough = all(offered[n][is_open].sum(dtype=float) >= least for n, least in terms.resources)
    barred = np.where(is_open | (not is_enough), 0, np.inf)
    free = {name: _free(terms, member, name, cluster) - barred for name, _ in amounts}
    share = np.min([np.minimum(free[name] / amount, 1) for name, amount in amounts], axis=0)
    order = np.lexsort((cluster.nodes.name_hashes, -share, ~is_open, share <= 0))
    by_row: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
    lacking = []
    for name, amount in amounts:
        room = np.maximum(free[name], 0)[order]
        taken = np.clip(amount - (np.cumsum(room) - room), 0, room)
        for at in np.flatnonzero(taken).tolist():
            by_row[int(order[at])].append((name, int(taken[at])))
        ever = free[name] if freed is None else free[name] + freed(name)
        if np.maximum(ever, 0).sum() < amount:
            lacking.append(name)
    nodes = tuple(sorted((cluster.nodes.names[row], tuple(each)) for row, each in by_row.items()))
    label = f"gang {terms.gang}"
    queue = cluster.shares.queue_name_of(member)
    return SetAside(
        Purpose.TO_COME, terms.gang, label, member.priority, nodes, queue=queue
    ), lacking


def _free(terms: Terms, member: Pod, resource: str, cluster: Cluster) -> Floats:
    """Others' reservations count only until the gang has started."""
    roster = cluster.gangs.by_key.get(terms.gang)
    has_started = roster is not None and bool(roster.bound)
    others = tuple(
        each
        for each in cluster.objects(SET_ASIDE).by_key.values()
        if each.holder != terms.gang
        and each.priority >= member.priority
        and not (has_started and each.purpose is Purpose.RESERVATION)
        and not yields_to_claim(each, member, cluster)
    )
    rows = Rows(cluster, held_against=priority_against_holds(member, cluster))
    free = rows.allocatable(resource) - rows.requested(resource) - kept(others, resource, cluster)
    in_service = cluster.nodes.present & (rows.codes(_cordon) == 0)
    return np.where(in_service, free.astype(np.float64), -np.inf)


def _cordon(node: Node) -> bool | None:
    return node.unschedulable or None
