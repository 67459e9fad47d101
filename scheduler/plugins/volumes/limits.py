from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import Hold, Plugin, Reason
from scheduler.model.kind import Ref
from scheduler.model.kinds import PERSISTENT_VOLUME, VOLUME_ATTACHMENT, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.storage import Attachable
from scheduler.plugins.volumes.attached import Attached, attachables
from scheduler.plugins.volumes.claims import named_claims, named_objects, not_found
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

TOO_MANY = Reason("node(s) exceed max volume count", True, Changed.POD | Changed.OBJECT)

Key = frozenset[Attachable]


@dataclass(frozen=True)
class NodeVolumeLimits(Plugin[Key]):
    """Refuses nodes that cannot attach as many more volumes as the pod brings."""

    watches = Attached.kinds

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        if not (pod.claimed_volumes or pod.inline_disks):
            return None
        for key in named_claims(pod):
            if cluster.get(VOLUME_CLAIM, key) is None:
                return not_found("persistentvolumeclaim", key)
        limited = cluster.index(Attached).limited
        return frozenset(each for each in attachables(pod, cluster) if limited[each.driver]) or None

    def uses(self, pod: Pod, cluster: Cluster) -> Iterable[Ref]:
        return named_objects(pod, cluster)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        cluster = rows.cluster
        attached = cluster.index(Attached)
        drivers = {volume.driver for volume in key if attached.limited[volume.driver]}
        if not drivers:
            return
        attached.refresh(cluster)
        too_many = rows.filled(False)
        for driver in drivers:
            volumes = [volume for volume in key if volume.driver == driver]
            new = np.full(cluster.nodes.capacity, len(volumes))
            for volume in volumes:
                new[list(attached.rows_using.get(volume, ()))] -= 1
            free = rows.take(attached.limits(driver, cluster))
            free = free - rows.take(attached.counts.columns[driver])
            too_many |= rows.take(new) > np.maximum(free, 0)
        yield TOO_MANY, too_many

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return bool(other.claimed_volumes or other.inline_disks)

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        cluster, row = change.cluster, change.row
        if change.kind in (VOLUME_CLAIM, PERSISTENT_VOLUME):
            return cluster.index(Attached).counts_any(change.subjects()[:1], cluster)
        if change.pod is None:
            return change.old is not None or change.kind is not VOLUME_ATTACHMENT
        if change.what is Changed.POD_CAME:  # a volume that is there already is not a new one
            return not key.isdisjoint(attachables(change.pod, cluster))
        if not self.minds(key, change.pod, cluster):
            return False
        if standing.may_evict and any(p.priority < standing.priority for p in cluster.pods.on(row)):
            return True
        return not any(full[0] for _, full in self.filter(key, Rows.one(cluster, row)))
