"""The writes to a claim."""

from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler.framework.reservation import Edit, MergePatch
from scheduler.model.devices.claims import FINALIZER, Consumer, ResourceClaim
from scheduler.model.kinds import RESOURCE_CLAIM
from scheduler.model.pod import Pod
from scheduler.plugins.dynamic_resources.allocation import allocation_of, document_of
from scheduler.plugins.dynamic_resources.allocator import Grant
from scheduler.state.cluster import Cluster


def reserving(claim: ResourceClaim, pod: Pod, grants: list[Grant], cluster: Cluster) -> Edit:
    after, patches, status = claim, [], {}
    if claim.allocation is None:
        # The finalizer also tells the claim controller that it may deallocate, so a claim that
        # something else allocated gets none.
        if FINALIZER not in claim.finalizers:
            after = replace(after, finalizers=(*claim.finalizers, FINALIZER))
            patches.append(MergePatch({"metadata": {"finalizers": list(after.finalizers)}}))
        allocation = allocation_of(grants)
        after = replace(after, allocation=allocation)
        status["allocation"] = document_of(allocation, grants, claim.spec, cluster)
    if not claim.is_reserved_for(pod.uid):
        consumer = Consumer(resource="pods", name=pod.name, uid=pod.uid)
        after = replace(after, consumers=(*claim.consumers, consumer))
        status["reservedFor"] = _listed(after.consumers)
    if status:
        patches.append(MergePatch({"status": status}, "status"))
    return Edit(RESOURCE_CLAIM, after, tuple(patches))


def unreserving(claim: ResourceClaim, pod: Pod) -> Edit:
    others = tuple(each for each in claim.consumers if each.uid != pod.uid)
    if not others and FINALIZER in claim.finalizers:
        return deallocating(claim)
    patch = MergePatch({"status": {"reservedFor": _listed(others) or None}}, "status")
    return Edit(RESOURCE_CLAIM, replace(claim, consumers=others), (patch,))


def deallocating(claim: ResourceClaim) -> Edit:
    """Its devices stay taken until the watch shows that the write has landed."""
    patch = MergePatch(
        {"status": dict.fromkeys(("allocation", "reservedFor", "devices"))}, "status"
    )
    return Edit(RESOURCE_CLAIM, replace(claim, is_being_released=True), (patch,))


def _listed(consumers: tuple[Consumer, ...]) -> Any:
    return msgspec.to_builtins(list(consumers))
