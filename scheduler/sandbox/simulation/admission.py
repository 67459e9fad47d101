"""A kubelet's last check: does the pod fit beside those that the node already runs?"""

from collections.abc import Collection, Iterable

from scheduler.model.node import Node
from scheduler.model.requests import PODS, Requests, is_extended
from scheduler.sandbox.simulation.lifecycle import Lifecycle, Refusal


def admit(node: Node, lifecycles: Collection[Lifecycle]) -> list[Lifecycle]:
    """Decide on a node's new pods and resizes, in their order. Returns those that changed."""
    changed = []
    for lifecycle in lifecycles:
        if not lifecycle.is_over and _decide(node, lifecycle, lifecycles):
            changed.append(lifecycle)
    return changed


def _decide(node: Node, lifecycle: Lifecycle, neighbours: Iterable[Lifecycle]) -> bool:
    wanted = lifecycle.pod.model.requests
    if lifecycle.allocated is not None and lifecycle.allocated.model.requests == wanted:
        # The limits may have changed, or a pending resize have been taken back.
        changed = lifecycle.allocated is not lifecycle.pod
        lifecycle.allocated, lifecycle.pending_resize = lifecycle.pod, None
        return changed
    held = [
        other.allocated.model.requests
        for other in neighbours
        if other is not lifecycle and other.allocated is not None and not other.is_over
    ]
    shortage = _shortage(node, wanted, held)
    if shortage is None:
        lifecycle.allocated, lifecycle.pending_resize = lifecycle.pod, None
    elif lifecycle.allocated is None:
        lifecycle.rejection = shortage
    else:
        reason = "Deferred" if _shortage(node, wanted, []) is None else "Infeasible"
        lifecycle.pending_resize = Refusal(reason, shortage.message)
    return True


def _shortage(node: Node, wanted: Requests, held: list[Requests]) -> Refusal | None:
    for resource, amount in ((PODS, 1), *wanted.amounts):
        if is_extended(resource) and resource not in node.allocatable:
            continue  # A kubelet takes it for a resource of the whole cluster.
        used = sum(requests.amount(resource) for requests in held)
        capacity = node.allocatable.get(resource, 0)
        if used + amount > capacity:
            return Refusal(
                f"OutOf{resource}",
                f"Node didn't have enough resource: {resource}, "
                f"requested: {amount}, used: {used}, capacity: {capacity}",
            )
    return None
