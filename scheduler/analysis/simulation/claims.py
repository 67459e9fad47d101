"""What controllers do about a pod's claims when it comes and when it has gone."""

from collections.abc import Iterable

from scheduler.analysis.simulation.store import Store
from scheduler.analysis.simulation.volumes import Volumes
from scheduler.engine.actions import Patch
from scheduler.model.kinds import (
    PERSISTENT_VOLUME,
    RESOURCE_CLAIM,
    VOLUME_ATTACHMENT,
    VOLUME_CLAIM,
)
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document, key_of
from scheduler.plugins.dynamic_resources.edits import unreserving


def has_own_claims(pod: Pod) -> bool:
    """Whether its successor needs new ones."""
    return any(use.is_ephemeral for use in pod.claimed_volumes) or any(
        use.is_generated for use in pod.device_claims
    )


class Claims:
    def __init__(self, store: Store) -> None:
        self._store, self._cluster = store, store.cluster
        self.volumes = Volumes(store)
        attachments = self._cluster.objects(VOLUME_ATTACHMENT).by_key.values()
        self._attachments = {(each.node, each.volume): each.key for each in attachments}

    def create(self, claims: Iterable[Document]) -> None:
        for claim in claims:
            if (key := key_of(claim)) not in self._store.snapshot.of(claim["kind"]):
                self._store.put(claim)
                self.volumes.reconcile(key)

    def patched(self, patch: Patch) -> None:
        if patch.kind is VOLUME_CLAIM:
            self.volumes.reconcile(patch.key)
        elif patch.kind is PERSISTENT_VOLUME and (
            volume := self._cluster.get(PERSISTENT_VOLUME, patch.key)
        ):
            self.volumes.reconcile(volume.claim)

    def release(self, pod: Pod) -> None:
        store, cluster = self._store, self._cluster
        for mounted in pod.claimed_volumes:
            if (volume_claim := cluster.get(VOLUME_CLAIM, mounted.claim)) is None:
                continue
            # Any other user on that node keeps the volume counted.
            if attachment := self._attachments.pop((pod.node_name, volume_claim.volume), None):
                store.delete("VolumeAttachment", attachment)
            if mounted.is_ephemeral:
                store.delete("PersistentVolumeClaim", mounted.claim)
        for use in pod.device_claims:
            claim = cluster.get(RESOURCE_CLAIM, use.claim)
            if use.is_generated:
                store.delete("ResourceClaim", use.claim)
            elif claim is not None and claim.is_reserved_for(pod.uid):
                for patch in unreserving(claim, pod).patches:
                    store.patch("ResourceClaim", use.claim, patch.body)
