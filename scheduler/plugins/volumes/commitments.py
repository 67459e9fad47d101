"""What is written for a claim once its pod has a node, and what the bind then waits for.

The volume controller completes a binding, and a provisioner makes a new volume. Neither write is
undone, since both may already have acted on it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler.framework.plugin import PodError
from scheduler.framework.reservation import Edit, MergePatch
from scheduler.model.kinds import PERSISTENT_VOLUME, VOLUME_CLAIM
from scheduler.model.storage import SELECTED_NODE, Volume, VolumeClaim
from scheduler.state.cluster import Cluster

# Lets the controller free the volume again, if the claim is bound to another.
_BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"


class Commitment(NamedTuple):
    claim: VolumeClaim
    node: str
    volume: Volume | None  # None for a new one

    def edit(self) -> Edit:
        claim, node, volume = self
        if volume is None:
            selection = MergePatch({"metadata": {"annotations": {SELECTED_NODE: node}}})
            patches = () if claim.selected_node == node else (selection,)
            return Edit(VOLUME_CLAIM, replace(claim, selected_node=node), patches)
        if volume.claim_uid:
            return Edit(PERSISTENT_VOLUME, volume)
        reference = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "uid": claim.uid}
        reference |= {"namespace": claim.namespace, "name": claim.name}
        body: dict[str, Any] = {"spec": {"claimRef": reference}}
        if not volume.claim:
            body["metadata"] = {"annotations": {_BOUND_BY_CONTROLLER: "yes"}}
        after = replace(volume, claim=claim.key, claim_uid=claim.uid)
        return Edit(PERSISTENT_VOLUME, after, (MergePatch(body),))

    def awaited(self, cluster: Cluster) -> str:
        claim, named = cluster.get(VOLUME_CLAIM, self.claim.key), f'the claim "{self.claim.name}"'
        if claim is None or claim.uid != self.claim.uid or claim.terminating:
            raise PodError(f"{named} was deleted")
        if claim.is_bound:
            is_seen = claim.is_lost or cluster.get(PERSISTENT_VOLUME, claim.volume)
            return "" if is_seen else f'the volume "{claim.volume}" of {named} to appear'
        if self.volume is None:
            if claim.selected_node != self.node:
                raise PodError(f"the provisioner gave up on {named} on node {self.node}")
            return f'the provisioner of the class "{claim.storage_class}" to serve {named}'
        volume = cluster.get(PERSISTENT_VOLUME, self.volume.key)
        if volume is None or not volume.is_meant_for(claim):
            raise PodError(f'the volume "{self.volume.key}" is no longer set aside for {named}')
        return f'the volume controller to bind {named} to the volume "{volume.key}"'


def first_awaited(commitments: Iterable[Commitment], cluster: Cluster) -> str:
    """All are looked at, since any may have failed."""
    return next(filter(None, [each.awaited(cluster) for each in commitments]), "")
