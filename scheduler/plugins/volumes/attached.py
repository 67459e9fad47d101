"""The volumes that count against each node's limits."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from scheduler.model.csi import VolumeAttachment
from scheduler.model.disks import SUCCESSORS
from scheduler.model.kind import Kind, Ref
from scheduler.model.kinds import (
    CSI_NODE,
    PERSISTENT_VOLUME,
    STORAGE_CLASS,
    VOLUME_ATTACHMENT,
    VOLUME_CLAIM,
)
from scheduler.model.pod import Pod
from scheduler.model.storage import Attachable
from scheduler.plugins.volumes.claims import named_objects
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.ledger import Ledger
from scheduler.state.subscriptions import Subscriptions

UNLIMITED = 2**62


def attachables(pod: Pod, cluster: Cluster) -> Iterator[Attachable]:
    """A claim that has no volume yet counts as one of its provisioner's."""
    yield from filter(None, map(Attachable.of, pod.inline_disks))
    for use in pod.claimed_volumes:
        if (claim := cluster.get(VOLUME_CLAIM, use.claim)) is None:
            continue
        if volume := cluster.get(PERSISTENT_VOLUME, claim.volume):
            if volume.attachable:
                yield volume.attachable
        elif storage_class := cluster.get(STORAGE_CLASS, claim.storage_class):
            provisioner = storage_class.provisioner
            yield Attachable(SUCCESSORS.get(provisioner, provisioner), f"for {claim.key}")


class _Visited:
    """The rows where pods with volumes have come or gone."""

    def __init__(self) -> None:
        self.rows: set[int] = set()

    def add(self, pod: Pod, row: int) -> None:
        if pod.claimed_volumes or pod.inline_disks:
            self.rows.add(row)

    remove = add


class Attached:
    """Changes only mark rows. `refresh` counts those again, and nothing does if no limit is set."""

    kinds = (CSI_NODE, VOLUME_ATTACHMENT, VOLUME_CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS)

    def __init__(self) -> None:
        self.limited: Counter[str] = Counter()  # the nodes that have a limit, by driver
        self.counts = Ledger(0)
        self.rows_using: dict[Attachable, set[int]] = {}
        self._attachments: dict[str, dict[str, VolumeAttachment]] = {}  # by node
        self._counted: dict[int, tuple[set[Attachable], Counter[str]]] = {}
        self._readers: Subscriptions[int] = Subscriptions()
        self._stale_rows: set[int] = set()
        self._stale_nodes: set[str] = set()
        self._limits: dict[str, Ints] = {}
        self._names: list[str] = []
        self._layout = -1

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        if kind is CSI_NODE:
            self.limited.subtract(old.limits.keys() if old else ())
            self.limited.update(new.limits.keys() if new else ())
            self._limits.clear()
        elif kind is VOLUME_ATTACHMENT:
            self._file(old, new)
        else:
            self._stale_rows.update(self._readers.of([(kind, (old or new).key)]))

    def counts_any(self, refs: Iterable[Ref], cluster: Cluster) -> bool:
        """Whether a count may hang on one of these. Those of nominated pods are not kept."""
        self.refresh(cluster)
        return bool(self._readers.of(refs)) or bool(cluster.holds.by_key)

    def limits(self, driver: str, cluster: Cluster) -> Ints:
        if driver not in self._limits:
            found = (cluster.get(CSI_NODE, name) for name in cluster.nodes.names)
            limits = (each.limits.get(driver, UNLIMITED) if each else UNLIMITED for each in found)
            self._limits[driver] = np.fromiter(limits, np.int64)
        return self._limits[driver]

    def refresh(self, cluster: Cluster) -> None:
        nodes, stale, visited = cluster.nodes, self._stale_rows, cluster.pods.tally(_Visited).rows
        if self._layout != nodes.layout:
            before = self._names + [""] * (nodes.capacity - len(self._names))
            stale.update(row for row, name in enumerate(nodes.names) if name != before[row])
            self._layout, self._names = nodes.layout, list(nodes.names)
            self.counts.resize(nodes.capacity)
            self._limits.clear()
        stale.update(nodes.row_of[name] for name in self._stale_nodes if name in nodes.row_of)
        for row in stale | visited:
            self._count(row, cluster)
        for each in (stale, visited, self._stale_nodes):
            each.clear()

    def _file(self, old: VolumeAttachment | None, new: VolumeAttachment | None) -> None:
        if old is not None:
            del self._attachments[old.node][old.key]
            if not self._attachments[old.node]:
                del self._attachments[old.node]
        if new is not None:
            self._attachments.setdefault(new.node, {})[new.key] = new
        if self._layout >= 0:  # else all rows are still to be counted
            self._stale_nodes.update(each.node for each in (old, new) if each)

    def _count(self, row: int, cluster: Cluster) -> None:
        used, counts = self._counted.pop(row, ((), Counter()))
        self.counts.add(row, counts.items(), -1)
        for volume in used:
            self.rows_using[volume].remove(row)
            if not self.rows_using[volume]:
                del self.rows_using[volume]
        pods = cluster.pods.on(row)
        attachments = self._attachments.get(cluster.nodes.names[row], {}).values()
        used = {volume for pod in pods for volume in attachables(pod, cluster)}
        counts = Counter(each.driver for each in {*used, *_resolve(attachments, cluster)})
        self._counted[row] = used, counts
        self.counts.add(row, counts.items(), +1)
        for volume in used:
            self.rows_using.setdefault(volume, set()).add(row)
        read: list[Ref] = [(PERSISTENT_VOLUME, each.volume) for each in attachments]
        self._readers.set(row, read + [ref for pod in pods for ref in named_objects(pod, cluster)])


def _resolve(attachments: Iterable[VolumeAttachment], cluster: Cluster) -> Iterator[Attachable]:
    for each in attachments:
        volume = cluster.get(PERSISTENT_VOLUME, each.volume)
        if volume is not None and volume.is_csi and volume.attachable:
            yield Attachable(each.driver, volume.attachable.handle)
