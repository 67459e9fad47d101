"""The nodes that recommendations would save: `berth capacity` without them, and with them."""

from collections.abc import Callable, Iterable

from scheduler.analysis.capacity import compact
from scheduler.analysis.capacity.caveats import caveats_for
from scheduler.analysis.placing import Progress
from scheduler.analysis.rightsizing.adjusting import set_size
from scheduler.analysis.rightsizing.inventory import Inventory, lasting, statuses_of
from scheduler.analysis.rightsizing.report import Saving, WorkloadAdvice
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.sizes import Size
from scheduler.model.snapshot import Document, Snapshot, decode
from scheduler.model.workload import WorkloadKey


def saving_of(
    snapshot: Snapshot,
    inventory: Inventory,
    advice: Iterable[WorkloadAdvice],
    open_world: Callable[[Snapshot], World],
    progress: Progress,
) -> tuple[Saving, list[str]]:
    """With its caveats. Raises a BerthError that says why there is no count."""
    for kind in ("Node", "Pod"):
        if why := snapshot.missing.get(kind):
            raise BerthError(f"it needs all {kind.lower()}s, and {why}")
    if not snapshot.of("Node"):
        raise BerthError("the cluster has no nodes")
    resized = snapshot.copy()
    for each in advice:
        subject = inventory.subjects[WorkloadKey(each.namespace, each.kind, each.name)]
        for key in () if each.autoscaler else subject.pods:
            resized.put(_resized(decode(snapshot.of("Pod")[key]), each))

    def needed(of: Snapshot, half: int, which: str) -> tuple[int, int, list[str]]:
        world = open_world(of)
        found = compact(
            world, progress=lambda done, total: progress(half * total + done, 2 * total)
        )
        # A pod that stays because it fits nowhere would count as if it did fit.
        if found.unplaced or (half and _is_overfull(world, {u.node for u in found.staying})):
            raise BerthError(f"with {which} requests, not all pods fit on today's nodes")
        return found.nodes, found.needed, caveats_for(world, found.scheduler_names)

    nodes, now, caveats = needed(snapshot.copy(), 0, "the present")
    _, after, _ = needed(resized, 1, "the recommended")
    return Saving(nodes, now, after, now - after), caveats


def _is_overfull(world: World, names: set[str]) -> bool:
    nodes, requested = world.cluster.nodes, world.cluster.requested
    rows = [nodes.row_of[name] for name in names]
    return any(
        (requested.columns[name][rows] > nodes.allocatable.columns[name][rows]).any()
        for name in (CPU, MEMORY)
    )


def _resized(pod: Document, advice: WorkloadAdvice) -> Document:
    containers = lasting(pod["spec"])
    for each in advice.containers:
        for resource, new in ((CPU, each.cpu.recommended), (MEMORY, each.memory.recommended)):
            if new and each.name in containers:
                set_size(containers[each.name], resource, Size(new.request or 0, new.limit or 0))
    for status in statuses_of(pod):  # or it would be charged what it has now
        status.pop("resources", None)
        status.pop("allocatedResources", None)
    return pod
