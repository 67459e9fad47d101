"""What CSI drivers say of themselves, of nodes and of their free storage."""

from collections.abc import Mapping

import msgspec
from msgspec import Raw, Struct

from scheduler.model.kind import Json
from scheduler.model.labels import LabelSelector, compile_selector
from scheduler.model.node_affinity import NOWHERE, NodeTerm, NodeTerms
from scheduler.model.quantity import parse_bytes
from scheduler.model.wire import ABSENT, Int32, Metadata, Wire, decode_noting_unknown


class CsiNode(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    limits: Mapping[str, int]  # of attached volumes, by driver


class CsiDriver(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    reports_capacity: bool


class StorageCapacity(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    storage_class: str
    size: int  # of the largest volume that can be made; -1 if it does not say
    topology: NodeTerms | None


class VolumeAttachment(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    node: str
    driver: str
    volume: str


class _Allocatable(Wire, frozen=True):
    count: Int32 | None = None


class _NodeDriver(Wire, frozen=True):
    name: str = ""
    allocatable: _Allocatable | None = None


class _Source(Wire, frozen=True):
    persistent_volume_name: str | None = None


class _Spec(Wire, frozen=True):
    drivers: tuple[_NodeDriver, ...] | None = None
    storage_capacity: bool | None = None
    node_name: str = ""
    attacher: str = ""
    source: _Source = _Source()


class _WireCsi(Wire, frozen=True):
    """The fields of all four kinds together."""

    metadata: Metadata
    spec: _Spec = _Spec()
    storage_class_name: str = ""
    node_topology: Raw = ABSENT
    capacity: str | int | float | None = None
    maximum_volume_size: str | int | float | None = None

    def identity(self) -> tuple[str, str, str]:
        return self.metadata.key, self.metadata.uid, self.metadata.resource_version


_decode = msgspec.json.Decoder(_WireCsi).decode


def parse_csi_node(json: Json) -> CsiNode:
    source = _decode(json)
    limits = {
        driver.name: driver.allocatable.count
        for driver in source.spec.drivers or ()
        if driver.allocatable and driver.allocatable.count is not None
    }
    return CsiNode(*source.identity(), limits)


def parse_csi_driver(json: Json) -> CsiDriver:
    source = _decode(json)
    return CsiDriver(*source.identity(), bool(source.spec.storage_capacity))


def parse_storage_capacity(json: Json) -> StorageCapacity:
    source = _decode(json)
    size = source.capacity if source.maximum_volume_size is None else source.maximum_volume_size
    written, problem = decode_noting_unknown(source.node_topology, LabelSelector, "nodeTopology")
    selector = compile_selector(None if problem else written, [])
    topology = NodeTerms((NodeTerm(selector.requirements),)) if selector.requirements else None
    return StorageCapacity(
        *source.identity(),
        source.storage_class_name,
        -1 if size is None else parse_bytes(size),
        NOWHERE if selector.never else topology,
    )


def parse_volume_attachment(json: Json) -> VolumeAttachment:
    source = _decode(json)
    spec = source.spec
    volume = spec.source.persistent_volume_name or ""
    return VolumeAttachment(*source.identity(), spec.node_name, spec.attacher, volume)
