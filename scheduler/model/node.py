"""A node, reduced to what scheduling reads."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from sys import intern

import msgspec

from scheduler.model.annotations import NO_ANNOTATIONS, parse_annotations
from scheduler.model.kind import Json
from scheduler.model.labels import Labels
from scheduler.model.quantity import MAX_AMOUNT, parse_nanos, to_amount
from scheduler.model.requests import PODS, Quantities, is_tracked
from scheduler.model.taints import Taint
from scheduler.model.wire import ABSENT, Metadata, Wire


class Node(msgspec.Struct, frozen=True, gc=False):
    version: str
    name: str
    uid: str
    labels: Labels
    annotations: Mapping[str, str]
    taints: tuple[Taint, ...]
    unschedulable: bool
    allocatable: Mapping[str, int]
    images: Mapping[str, int]  # each name of each image, to its size

    @property
    def key(self) -> str:
        return self.name

    def filters_alike(self, other: "Node") -> bool:
        """Whether both accept the same pods, as after a heartbeat or an image pull."""
        return (
            self.labels == other.labels
            and self.annotations == other.annotations
            and self.taints == other.taints
            and self.unschedulable == other.unschedulable
            and self.allocatable == other.allocatable
        )


class _Spec(Wire, frozen=True):
    taints: tuple[Taint, ...] | None = None
    unschedulable: bool = False


class _Image(Wire, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class _Status(Wire, frozen=True):
    allocatable: msgspec.Raw = ABSENT
    images: tuple[_Image, ...] | None = None


class _WireNode(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


_decode = msgspec.json.Decoder(_WireNode).decode
_decode_labels = msgspec.json.Decoder(dict[str, str] | None).decode
_decode_quantities = msgspec.json.Decoder(Quantities | None).decode


def parse_node(json: Json, *, annotated: bool = False) -> Node:
    source = _decode(json)
    labels: Labels = _decode_labels(source.metadata.labels) or {}
    annotations = parse_annotations(bytes(source.metadata.annotations)) if annotated else None
    return Node(
        version=source.metadata.resource_version,
        name=intern(source.metadata.name),
        uid=source.metadata.uid,
        labels={intern(key): intern(value) for key, value in labels.items()},
        annotations=annotations or NO_ANNOTATIONS,
        taints=source.spec.taints or (),
        unschedulable=source.spec.unschedulable,
        allocatable=_allocatable(bytes(source.status.allocatable)),
        images={
            intern(name): max(0, min(image.size_bytes, MAX_AMOUNT))
            for image in source.status.images or ()
            for name in image.names or ()
        },
    )


@lru_cache(maxsize=256)
def _allocatable(json: bytes) -> Mapping[str, int]:
    amounts = {}
    for name, quantity in (_decode_quantities(json) or {}).items():
        if name == PODS or is_tracked(name):
            # An unreadable amount counts as none, and a saturated request fits nowhere.
            with suppress(ValueError):
                amounts[name] = min(to_amount(name, parse_nanos(str(quantity))), MAX_AMOUNT - 1)
    return amounts
