"""From a pod to its claims, and on to the objects that those name."""

from collections.abc import Iterator

from scheduler.framework.plugin import Hold
from scheduler.model.kind import Ref
from scheduler.model.kinds import CSI_DRIVER, PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


def named_objects(pod: Pod, cluster: Cluster) -> Iterator[Ref]:
    for use in pod.claimed_volumes:
        yield VOLUME_CLAIM, use.claim
        if claim := cluster.get(VOLUME_CLAIM, use.claim):
            if claim.volume:
                yield PERSISTENT_VOLUME, claim.volume
            yield STORAGE_CLASS, claim.storage_class
            if storage_class := cluster.get(STORAGE_CLASS, claim.storage_class):
                yield CSI_DRIVER, storage_class.provisioner


def named_claims(pod: Pod) -> list[str]:
    """Without the ephemeral ones, which kube-scheduler's checks of zones and sharing pass over."""
    return [use.claim for use in pod.claimed_volumes if not use.is_ephemeral]


def name_of(key: str) -> str:
    return key.rpartition("/")[2]


def not_found(resource: str, key: str) -> Hold:
    return refusal(f'{resource} "{name_of(key)}" not found')


def refusal(text: str) -> Hold:
    return Hold(text, unschedulable=True)
