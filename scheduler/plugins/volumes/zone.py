from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import Hold, Plugin, Reads, Reason
from scheduler.model.kind import Ref
from scheduler.model.kinds import PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.storage import Volume, VolumeClaim
from scheduler.plugins.volumes.claims import named_claims, named_objects, not_found, refusal
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

WRONG_ZONE = Reason("node(s) had no available volume zone", lifted_by=Changed.NODE)

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
# Each label, and the one that stands in on a node without it.
_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
    _ZONE: _ZONE,
    _REGION: _REGION,
}

Key = frozenset[tuple[str, frozenset[str]]]  # labels, each with the values that it may have


@dataclass(frozen=True)
class VolumeZone(Plugin[Key]):
    """Refuses nodes outside the zones and regions that a pod's volumes are labelled with."""

    watches = (VOLUME_CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS)
    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        if not pod.claimed_volumes:
            return None
        wanted: list[tuple[str, frozenset[str]]] = []
        for key in named_claims(pod):
            if (claim := cluster.get(VOLUME_CLAIM, key)) is None:
                return not_found("persistentvolumeclaim", key)
            if not claim.volume:
                if hold := _unless_delayed(claim, cluster):
                    return hold
            elif volume := cluster.get(PERSISTENT_VOLUME, claim.volume):
                wanted += _zones(volume)
            else:
                return not_found("persistentvolume", claim.volume)
        return frozenset(wanted) or None

    def uses(self, pod: Pod, cluster: Cluster) -> Iterable[Ref]:
        return named_objects(pod, cluster)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        is_zoned, is_elsewhere = rows.filled(False), rows.filled(False)
        for label in _LABELS:
            is_zoned |= rows.codes(label) != 0
        for label, values in key:
            lacks_it = rows.codes(label) == 0
            is_elsewhere |= ~lacks_it & (rows.map(label, values.__contains__) == 0)
            is_elsewhere |= lacks_it & (rows.map(_LABELS[label], values.__contains__) == 0)
        yield WRONG_ZONE, is_zoned & is_elsewhere

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        return change.what is Changed.NODE


def _zones(volume: Volume) -> Iterator[tuple[str, frozenset[str]]]:
    for label in _LABELS:
        values = frozenset(volume.labels.get(label, "").split("__"))
        if "" not in values:
            yield label, values


def _unless_delayed(claim: VolumeClaim, cluster: Cluster) -> Hold | None:
    if not claim.storage_class:
        return refusal("PersistentVolumeClaim had no pv name and storageClass name")
    if (storage_class := cluster.get(STORAGE_CLASS, claim.storage_class)) is None:
        return not_found("storageclass.storage.k8s.io", claim.storage_class)
    return None if storage_class.waits_for_consumer else refusal("PersistentVolume had no name")
