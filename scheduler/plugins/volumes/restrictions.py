from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Hold, Plugin, Reason, Shortfall
from scheduler.model.disks import EBS, GCE_DISK, ISCSI, RBD, Disk
from scheduler.model.kind import Ref
from scheduler.model.kinds import VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.plugins.volumes.claims import named_claims, not_found
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

DISK_TAKEN = Reason("node(s) had no available disk", True, Changed.POD_LEFT)
CLAIM_TAKEN = Reason(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already "
    "in-use by another pod",
    evicting_helps=True,
    lifted_by=Changed.POD_LEFT,
)

# One way to hold a disk: its provisioner and name, a monitor, and whether others may read it too.
_Mount = tuple[str, str, str, bool]
Key = tuple[frozenset[_Mount], frozenset[str]]  # the mounts and the claims that no other may have


def _mounts(disks: Iterable[Disk]) -> Iterator[_Mount]:
    for provisioner, name, read_only, monitors in disks:
        if provisioner in (EBS, GCE_DISK, ISCSI, RBD):
            for monitor in monitors if provisioner == RBD else ("",):
                yield provisioner, name, monitor, read_only and provisioner != EBS


def _held_by(pod: Pod) -> set[Hashable]:
    return {*_mounts(pod.inline_disks), *named_claims(pod)}


class Holders:
    """The pods that have each mount and each claim."""

    def __init__(self) -> None:
        self.of: dict[Hashable, PodSet] = {}

    def add(self, pod: Pod, row: int) -> None:
        for each in _held_by(pod) if pod.claimed_volumes or pod.inline_disks else ():
            self.of.setdefault(each, PodSet()).add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        for each in _held_by(pod) if pod.claimed_volumes or pod.inline_disks else ():
            self.of[each].discard(pod.key)
            if not self.of[each]:
                del self.of[each]

    def among(self, things: Iterable[Hashable]) -> list[PodSet]:
        return [self.of[each] for each in things if each in self.of]


@dataclass(frozen=True)
class VolumeRestrictions(Plugin[Key]):
    """Keeps apart the pods that cannot share a disk, and gives a ReadWriteOncePod claim to one."""

    watches = (VOLUME_CLAIM,)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        if not (pod.claimed_volumes or pod.inline_disks):
            return None
        exclusive = []
        for key in named_claims(pod):
            if (claim := cluster.get(VOLUME_CLAIM, key)) is None:
                return not_found("persistentvolumeclaim", key)
            if "ReadWriteOncePod" in claim.format.access_modes:
                exclusive.append(key)
        clashing = frozenset(
            (provisioner, name, monitor, theirs)
            for provisioner, name, monitor, is_shared in _mounts(pod.inline_disks)
            for theirs in (False, True)
            if not (is_shared and theirs)
        )
        return (clashing, frozenset(exclusive)) if clashing or exclusive else None

    def uses(self, pod: Pod, cluster: Cluster) -> Iterable[Ref]:
        return [(VOLUME_CLAIM, key) for key in named_claims(pod)]

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        mounts, claims = key
        taken = rows.filled(False)
        for shortfall in self.shortfalls((mounts, frozenset()), rows):
            taken |= shortfall.amount > 0
        yield DISK_TAKEN, taken
        if rows.cluster.pods.tally(Holders).among(claims):
            yield CLAIM_TAKEN, ~taken

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        holders, capacity = rows.cluster.pods.tally(Holders), rows.cluster.nodes.capacity
        for pods in holders.among(key[0]):
            yield Shortfall(rows.take(pods.count_by_row(capacity)), pods)
        for pods in holders.among(key[1]):
            yield Shortfall(np.full(rows.size, len(pods), np.int64), pods)

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return not _held_by(other).isdisjoint((*key[0], *key[1]))
