"""The volume controller, and a provisioner that never fails and takes no time."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import count

from scheduler.analysis.simulation.store import Store
from scheduler.model.disks import SUCCESSORS
from scheduler.model.kinds import PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.labels import ZONE
from scheduler.model.node import Node
from scheduler.model.snapshot import Document, dig
from scheduler.model.storage import StorageClass, Volume, VolumeClaim
from scheduler.plugins.volumes.supply import own_volume

_CLAIM, _VOLUME = "PersistentVolumeClaim", "PersistentVolume"
_NO_PROVISIONER = ("", "kubernetes.io/no-provisioner")


class Volumes:
    def __init__(self, store: Store) -> None:
        self._store, self._cluster = store, store.cluster
        self._free: dict[str, list[tuple[int, str]]] = {}  # sizes and keys in order, by class
        self._topology_keys: dict[str, list[str]] = {}  # that a class's volumes have
        self._serials = count()

    def reconcile_all(self) -> None:
        """Called whenever volumes or classes have come."""
        self._free.clear()
        volumes = self._cluster.objects(PERSISTENT_VOLUME).by_key.values()
        for volume in sorted(volumes, key=lambda each: (each.size, each.key)):
            if volume.is_available and not volume.claim and not volume.terminating:
                self._free.setdefault(volume.storage_class, []).append((volume.size, volume.key))
            for term in volume.affinity.node_selector_terms[:1] if volume.affinity else ():
                keys = [each.key for each in term.match_expressions]
                self._topology_keys.setdefault(volume.storage_class, keys)
        for key in sorted(self._cluster.objects(VOLUME_CLAIM).by_key):
            self.reconcile(key)

    def reconcile(self, key: str) -> None:
        cluster = self._cluster
        claim = cluster.get(VOLUME_CLAIM, key)
        if claim is None or claim.is_bound or claim.terminating:
            return
        of_class = cluster.get(STORAGE_CLASS, claim.storage_class)
        is_immediate = of_class is None or not of_class.waits_for_consumer
        if claim.volume:
            named = cluster.get(PERSISTENT_VOLUME, claim.volume)
            if named and (not named.claim or named.is_meant_for(claim)):
                self._bind(claim, named.key)
        elif volume := own_volume(claim, cluster) or (is_immediate and self._smallest(claim)):
            self._bind(claim, volume.key)
        elif of_class and of_class.provisioner not in _NO_PROVISIONER:
            node = cluster.node(claim.selected_node or "")
            if node or is_immediate:
                self._bind(claim, self._provision(claim, of_class, node))

    def _smallest(self, claim: VolumeClaim) -> Volume | None:
        free = self._free.get(claim.storage_class, [])
        for at in range(bisect_left(free, (claim.size, "")), len(free)):
            volume = self._cluster.get(PERSISTENT_VOLUME, free[at][1])
            if (
                volume is not None
                and not volume.claim
                and volume.format.is_same_type(claim.format)
                and volume.format.access_modes >= claim.format.access_modes
                and (claim.selector is None or claim.selector.matches(volume.labels))
            ):
                del free[at]
                return volume
        return None

    def _bind(self, claim: VolumeClaim, volume: str) -> None:
        bound = {"status": {"phase": "Bound"}}
        self._store.patch(_VOLUME, volume, {"spec": {"claimRef": _reference(claim)}, **bound})
        metadata = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        change = {"metadata": metadata, "spec": {"volumeName": volume}, **bound}
        self._store.patch(_CLAIM, claim.key, change)

    def _provision(self, claim: VolumeClaim, of_class: StorageClass, node: Node | None) -> str:
        name = f"simulated-volume-{next(self._serials)}"
        driver = SUCCESSORS.get(of_class.provisioner, of_class.provisioner)
        spec: Document = {
            "storageClassName": of_class.key,
            "capacity": {"storage": claim.size},
            "claimRef": _reference(claim),
            "csi": {"driver": driver, "volumeHandle": name},
        }
        if terms := list(self._reach(of_class, driver, node)):
            required = {"nodeSelectorTerms": [{"matchExpressions": each} for each in terms]}
            spec["nodeAffinity"] = {"required": required}
        self._store.put({"kind": _VOLUME, "metadata": {"name": name, "uid": name}, "spec": spec})
        return name

    def _reach(
        self, of_class: StorageClass, driver: str, node: Node | None
    ) -> Iterator[list[Document]]:
        """The node's domain: by its driver's keys, those of the class's volumes, or its zone."""
        if node is None:
            for term in of_class.topologies.node_selector_terms if of_class.topologies else ():
                yield [_among(each.key, *each.values) for each in term.match_expressions]
            return
        keys = self._topology_keys.get(of_class.key, [ZONE])
        for each in dig(self._store.snapshot.get("CSINode", node.name), "spec", "drivers") or ():
            if each.get("name") == driver:
                keys = each.get("topologyKeys") or []
        if domain := [_among(key, node.labels[key]) for key in keys if key in node.labels]:
            yield domain


def _reference(claim: VolumeClaim) -> Document:
    return {"namespace": claim.namespace, "name": claim.name, "uid": claim.uid}


def _among(key: str, *values: str) -> Document:
    return {"key": key, "operator": "In", "values": values}
