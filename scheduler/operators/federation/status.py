"""What the fleet knows of a member, as its status."""

from typing import Any

from scheduler.live.federation.fleet import Fleet
from scheduler.live.federation.link import Link
from scheduler.model.amounts import quantity
from scheduler.model.requests import CPU, MEMORY, PODS
from scheduler.model.snapshot import KINDS
from scheduler.operators.conditions import State, Status, conditions_of

MAX_RESOURCES = 32
_USUAL = (CPU, MEMORY, PODS)
_AMOUNTS = ("capacity", "free")


def readiness(fleet: Fleet, name: str) -> State:
    if fault := fleet.hindrance(name):
        return "False", fault.reason, fault.message
    withheld = ", ".join(KINDS[kind].full_name for kind in fleet.links[name].view.withheld)
    return "True", "Connected", withheld and f"judged without what it may not list: {withheld}"


def patch_for(fleet: Fleet, name: str, old: Status, now: float) -> dict[str, Any]:
    """A merge patch, which is empty if nothing differs."""
    generation, link = fleet.members[name].generation, fleet.links.get(name)
    new: dict[str, Any] = {
        "observedGeneration": generation,
        "conditions": conditions_of({"Ready": readiness(fleet, name)}, generation, old, now),
        **dict.fromkeys(("nodes", "copies", *_AMOUNTS)),
        **(_figures(link) if link and link.is_current else {}),
    }
    patch = {field: value for field, value in new.items() if old.get(field) != value}
    for field in _AMOUNTS:
        if patch.get(field):
            patch[field] = dict.fromkeys(old.get(field, ())) | patch[field]
    return patch


def _figures(link: Link) -> Status:
    link.site.settle()
    cluster = link.site.world.cluster
    nodes = cluster.nodes
    offered = {
        name for node in nodes.at if node for name, amount in node.allocatable.items() if amount
    }
    resources = [*_USUAL, *sorted(offered.difference(_USUAL))][:MAX_RESOURCES]
    open_rows = [row for row, node in enumerate(nodes.at) if node and not node.unschedulable]

    def free(resource: str) -> int:
        left = nodes.allocatable.columns[resource] - cluster.requested.columns[resource]
        return sum(left[open_rows].clip(0).tolist())

    return {
        "nodes": nodes.count,
        "copies": len(link.copies),
        "capacity": {each: quantity(each, cluster.shares.total(each)) for each in resources},
        "free": {each: quantity(each, free(each)) for each in resources},
    }
