"""PersistentVolumes, their claims and their classes."""

from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from scheduler.model.disks import SUCCESSORS, Disk, DiskSources
from scheduler.model.kind import Json
from scheduler.model.labels import (
    Labels,
    LabelSelector,
    Requirement,
    Selector,
    compile_selector,
    parse_labels,
)
from scheduler.model.node_affinity import NOWHERE, NodeTerm, NodeTerms
from scheduler.model.quantity import parse_bytes
from scheduler.model.wire import ABSENT, Metadata, Strict, Wire, decode_noting_unknown

SELECTED_NODE = "volume.kubernetes.io/selected-node"
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


class Attachable(NamedTuple):
    """What counts as one volume against a driver's limit on a node."""

    driver: str
    handle: str

    @classmethod
    def of(cls, disk: Disk | None) -> "Attachable | None":
        if disk is None or disk.provisioner not in SUCCESSORS:
            return None
        is_url = disk.name.startswith("aws://")  # with a zone before the ID
        return cls(SUCCESSORS[disk.provisioner], disk.name.split("/")[-1] if is_url else disk.name)


class Format(NamedTuple):
    """What a volume offers or a claim asks for, besides a size and labels."""

    access_modes: frozenset[str]
    volume_mode: str
    attributes_class: str

    def is_same_type(self, other: "Format") -> bool:
        return self[1:] == other[1:]


class Volume(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    labels: Labels
    storage_class: str
    size: int
    format: Format
    affinity: NodeTerms | None
    claim: str  # the key of the claim that it is set aside for, or bound to
    claim_uid: str
    is_available: bool  # by its phase
    terminating: bool
    attachable: Attachable | None
    is_csi: bool
    problem: str

    def is_meant_for(self, claim: "VolumeClaim") -> bool:
        return self.claim == claim.key and self.claim_uid in ("", claim.uid)


class VolumeClaim(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    name: str
    namespace: str
    owner_uid: str  # of its controller
    storage_class: str
    size: int
    format: Format
    selector: Selector | None
    volume: str
    is_bound: bool
    is_lost: bool
    terminating: bool
    selected_node: str | None
    problem: str


class StorageClass(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    provisioner: str
    waits_for_consumer: bool
    topologies: NodeTerms | None


class _ClaimReference(Wire, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Csi(Wire, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class _Affinity(Strict, frozen=True):
    required: NodeTerms | None = None


class _Resources(Wire, frozen=True):
    requests: Mapping[str, str | int | float] | None = None


class _Spec(DiskSources, frozen=True):
    """Of a volume or of a claim."""

    storage_class_name: str | None = None
    access_modes: frozenset[str] | None = None
    volume_mode: str | None = None
    volume_attributes_class_name: str | None = None
    capacity: Mapping[str, str | int | float] | None = None
    claim_ref: _ClaimReference | None = None
    node_affinity: Raw = ABSENT
    csi: _Csi | None = None
    resources: _Resources = _Resources()
    selector: Raw = ABSENT
    volume_name: str = ""


class _Status(Wire, frozen=True):
    phase: str = ""


class _WireStorage(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


class _TopologyRequirement(Wire, frozen=True):
    key: str
    values: tuple[str, ...] = ()


class _TopologyTerm(Wire, frozen=True):
    match_label_expressions: tuple[_TopologyRequirement, ...] | None = None


class _WireClass(Wire, frozen=True):
    metadata: Metadata
    provisioner: str = ""
    volume_binding_mode: str | None = None
    allowed_topologies: tuple[_TopologyTerm, ...] | None = None


_decode = msgspec.json.Decoder(_WireStorage).decode
_decode_annotations = msgspec.json.Decoder(dict[str, str] | None).decode


def parse_volume(json: Json) -> Volume:
    source = _decode(json)
    meta, spec, claim = source.metadata, source.spec, source.spec.claim_ref
    affinity, problem = _affinity(bytes(spec.node_affinity))
    csi = spec.csi and Attachable(intern(spec.csi.driver), spec.csi.volume_handle)
    return Volume(
        key=meta.name,
        uid=meta.uid,
        version=meta.resource_version,
        labels=parse_labels(bytes(meta.labels)),
        storage_class=_class_of(spec, _decode_annotations(meta.annotations) or {}),
        size=parse_bytes((spec.capacity or {}).get("storage", 0)),
        format=_format(spec.access_modes, spec.volume_mode, spec.volume_attributes_class_name),
        affinity=affinity,
        claim=f"{claim.namespace}/{claim.name}" if claim else "",
        claim_uid=claim.uid if claim else "",
        is_available=source.status.phase == "Available",
        terminating=meta.deletion_timestamp is not None,
        attachable=csi or Attachable.of(spec.disk()),
        is_csi=csi is not None,
        problem=problem,
    )


def parse_volume_claim(json: Json) -> VolumeClaim:
    source = _decode(json)
    meta, spec = source.metadata, source.spec
    annotations = _decode_annotations(meta.annotations) or {}
    selector, problem = decode_noting_unknown(spec.selector, LabelSelector, "spec.selector")
    problems = [problem] if problem else []
    return VolumeClaim(
        key=meta.key,
        uid=meta.uid,
        version=meta.resource_version,
        name=meta.name,
        namespace=intern(meta.namespace),
        owner_uid=meta.controller_uid,
        storage_class=_class_of(spec, annotations),
        size=parse_bytes((spec.resources.requests or {}).get("storage", 0)),
        format=_format(spec.access_modes, spec.volume_mode, spec.volume_attributes_class_name),
        selector=compile_selector(selector, problems) if selector else None,
        volume=spec.volume_name,
        is_bound=bool(spec.volume_name) and _BIND_COMPLETED in annotations,
        is_lost=source.status.phase == "Lost",
        terminating=meta.deletion_timestamp is not None,
        selected_node=annotations.get(SELECTED_NODE),
        problem=problems[0] if problems else "",
    )


def parse_storage_class(json: Json) -> StorageClass:
    source = msgspec.json.decode(json, type=_WireClass)
    terms = tuple(
        NodeTerm(
            tuple(Requirement(e.key, "In", e.values) for e in term.match_label_expressions or ())
        )
        for term in source.allowed_topologies or ()
    )
    return StorageClass(
        source.metadata.name,
        source.metadata.uid,
        source.metadata.resource_version,
        source.provisioner,
        source.volume_binding_mode == "WaitForFirstConsumer",
        NodeTerms(terms) if terms else None,
    )


def _class_of(spec: _Spec, annotations: Mapping[str, str]) -> str:
    return intern(annotations.get(_BETA_CLASS, spec.storage_class_name or ""))


@lru_cache(maxsize=256)
def _format(modes: frozenset[str] | None, volume_mode: str | None, named: str | None) -> Format:
    return Format(modes or frozenset(), volume_mode or "Filesystem", named or "")


@lru_cache(maxsize=1024)
def _affinity(json: bytes) -> tuple[NodeTerms | None, str]:
    """Kubernetes holds it against a node's labels alone, so any `matchFields` pass."""
    affinity, problem = decode_noting_unknown(json, _Affinity, "spec.nodeAffinity")
    if problem:
        return NOWHERE, problem
    if affinity is None or affinity.required is None:
        return None, ""
    terms = [term for term in affinity.required.node_selector_terms if term.can_match()]
    if not all(term.match_expressions for term in terms):
        return None, ""
    return NodeTerms(tuple(NodeTerm(term.match_expressions) for term in terms)), ""
